//! A scripted chat server on loopback that keeps what it was sent.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub enum Response {
    Says(String),
    Truncated(&'static str),
    /// A status, further header lines, and a body.
    Raw(u16, &'static str, String),
    /// Events, with a pause before each.
    Trickle(usize, Duration),
    /// Until the client gives up.
    Hang,
    /// Likewise, and tells when the request is there and when it is gone.
    Watched(Sender<()>),
    Drop,
}

pub fn says(text: &str) -> Response {
    Response::Says(text.to_owned())
}

pub fn error(status: u16, message: &str) -> Response {
    Response::Raw(
        status,
        "",
        json!({"error": {"message": message}}).to_string(),
    )
}

pub fn ok(body: Value) -> Response {
    Response::Raw(200, "", body.to_string())
}

#[derive(Clone)]
pub struct Request {
    pub head: String,
    pub body: Value,
}

impl Request {
    /// The text of all its turns.
    pub fn text(&self) -> String {
        self.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| turn["content"].as_str().unwrap_or_default())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// The script gets the number of the request, from 0.
    pub fn new(script: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, script) = (server.requests.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, script) = (requests.clone(), script.clone());
                std::thread::spawn(move || {
                    let request = read_request(&stream)?;
                    let number = requests
                        .lock()
                        .map(|mut all| (all.len(), all.push(request.clone())))
                        .ok()?
                        .0;
                    respond(stream, script(number, &request)).ok()
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The flags that make it the target model, with a cache in the working folder.
    pub fn flags(&self) -> String {
        format!(
            "--model small --base-url {} --cache replies.sqlite",
            self.url
        )
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let length = || {
        head.to_lowercase()
            .split("content-length:")
            .nth(1)?
            .lines()
            .next()?
            .trim()
            .parse()
            .ok()
    };
    let mut body = vec![0; length().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        head,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn respond(mut stream: TcpStream, response: Response) -> std::io::Result<()> {
    let completion = |content: &str, finish: &str| {
        let choice =
            json!({"message": {"role": "assistant", "content": content}, "finish_reason": finish});
        (
            200,
            "",
            json!({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
                .to_string(),
        )
    };
    let (status, headers, body) = match response {
        Response::Says(content) => completion(&content, "stop"),
        Response::Truncated(content) => completion(content, "length"),
        Response::Raw(status, headers, body) => (status, headers, body),
        Response::Hang => return stream.read(&mut [0]).map(drop),
        Response::Watched(watcher) => {
            let _ = (watcher.send(()), stream.read(&mut [0]), watcher.send(()));
            return Ok(());
        }
        Response::Trickle(events, pause) => {
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")?;
            return (0..events).try_for_each(|number| {
                std::thread::sleep(pause);
                write!(stream, "data: {number}\n\n")
            });
        }
        Response::Drop => return Ok(()),
    };
    write!(
        stream,
        "HTTP/1.1 {status} Status\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}
