//! A running `tomc serve` with the pets pack, and requests to it.

use crate::support::Scratch;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

pub const RESOLVED: &str = "The cat ran to the hall. Where is the cat?\nA) shed\nB) hall";
pub const UNRESOLVED: &str = "The cat vanished. Where is the cat?\nA) shed\nB) hall";

pub struct Served {
    pub child: Child,
    pub url: String,
    _folder: Scratch,
}

pub struct Reply {
    pub status: u16,
    pub answered_by: String,
    pub body: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn content(&self) -> Value {
        self.json()["choices"][0]["message"]["content"].clone()
    }
}

impl Served {
    pub fn start(flags: &str, token: &str) -> Self {
        let folder = Scratch::with_pets();
        let mut child = folder
            .command(&format!(
                "serve --rules pets.tom --listen 127.0.0.1:0 {flags}"
            ))
            .env("TOMC_SERVE_TOKEN", token)
            .env("TOMC_API_KEY", "target-secret")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            url: line.strip_prefix("listening on ").expect(&line).to_owned(),
            child,
            _folder: folder,
        }
    }

    /// Without a body, it is a GET.
    pub fn send(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let request =
            ureq::http::Request::builder().method(if body.is_empty() { "GET" } else { "POST" });
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let mut response = agent
            .run(
                request
                    .uri(format!("{}{path}", self.url))
                    .body(body)
                    .unwrap(),
            )
            .unwrap();
        let header = response
            .headers()
            .get("x-tomc-answered-by")
            .map_or("", |value| value.to_str().unwrap());
        let (status, answered_by) = (response.status().as_u16(), header.to_owned());
        Reply {
            status,
            answered_by,
            body: response.body_mut().read_to_string().unwrap(),
        }
    }

    pub fn chat(&self, request: &Value) -> Reply {
        self.post("/v1/chat/completions", request)
    }

    pub fn post(&self, path: &str, request: &Value) -> Reply {
        self.send(path, &[], &request.to_string())
    }

    /// A connection on which only this has been said.
    pub fn connect(&self, said: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.write_all(said.as_bytes()).unwrap();
        stream
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

pub fn asking(prompt: &str) -> Value {
    json!({"model": "any", "messages": [{"role": "user", "content": prompt}]})
}

pub fn with(mut request: Value, key: &str, value: Value) -> Value {
    request[key] = value;
    request
}
