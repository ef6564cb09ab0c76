//! The language server, through its protocol, and the highlighting grammar.

use crate::support::{Scratch, read, repository};
use lsp_server::{ErrorCode, Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Editor {
    fn send(&mut self, message: impl Into<Message>) {
        message
            .into()
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn notify(&mut self, method: &str, parameters: Value) {
        self.send(Notification::new(method.into(), parameters));
    }

    fn receive(&mut self) -> Value {
        json!(Message::read(&mut self.replies).unwrap().unwrap())
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.send(Request::new(1.into(), method.into(), parameters));
        self.receive()["result"].take()
    }
}

#[test]
fn an_editor_session() {
    let folder = Scratch::new().file("main.tom", "").file(
        "places.tom",
        "tom 1;\n/// Where pets hide.\npub words room = \"hall\";\npub pattern Rooms = room+;\n",
    );
    let uri = |name: &str| {
        url::Url::from_file_path(folder.path().canonicalize().unwrap().join(name))
            .unwrap()
            .to_string()
    };
    let mut command = Command::new(env!("CARGO_BIN_EXE_tomc"));
    command
        .arg("lsp")
        .env("XDG_CACHE_HOME", folder.path().join(".cache"));
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut editor = Editor {
        replies: BufReader::new(server.stdout.take().unwrap()),
        server,
    };
    assert_eq!(
        editor.ask("initialize", json!({"capabilities": {}}))["capabilities"]["hoverProvider"],
        true
    );
    editor.notify("initialized", json!({}));

    let text = "tom 1;\nuse places;\nuse english;\npub pattern P =  \"🐈\" rooom article;\n";
    editor.notify(
        "textDocument/didOpen",
        json!({"textDocument": {"uri": uri("main.tom"), "text": text}}),
    );
    let fault = editor.receive()["params"]["diagnostics"][0].take();
    assert_eq!(
        (&fault["code"], &fault["range"]["start"]),
        (&json!("E005"), &json!({"line": 3, "character": 22}))
    );
    let (document, text) = (
        json!({"uri": uri("main.tom")}),
        text.replace("rooom", "room"),
    );
    editor.notify(
        "textDocument/didChange",
        json!({"textDocument": document, "contentChanges": [{"text": text}]}),
    );
    assert_eq!(editor.receive()["params"]["diagnostics"], json!([]));

    let mut at = |query: &str, character: usize| {
        let parameters =
            json!({"textDocument": document, "position": {"line": 3, "character": character}});
        editor.ask(&format!("textDocument/{query}"), parameters)
    };
    let definition = at("definition", 23);
    assert_eq!(definition["uri"], uri("places.tom"));
    assert_eq!(
        definition["range"]["start"],
        json!({"line": 2, "character": 10})
    );
    let bundled = url::Url::parse(at("definition", 28)["uri"].as_str().unwrap())
        .unwrap()
        .to_file_path()
        .unwrap();
    assert!(read(&bundled).contains("words article"));
    assert_eq!(at("references", 23).as_array().unwrap().len(), 2);
    assert!(
        at("hover", 23)["contents"]["value"]
            .as_str()
            .unwrap()
            .ends_with("Where pets hide.")
    );
    assert_eq!(at("hover", 0), Value::Null);
    let offered = at("completion", 23);
    for name in ["room", "article", "decide", "Capital"] {
        assert!(
            offered
                .as_array()
                .unwrap()
                .iter()
                .any(|item| item["label"] == name),
            "{name}"
        );
    }
    assert_eq!(at("formatting", 0)[0]["newText"], text.replace("=  ", "= "));

    editor.ask("shutdown", Value::Null);
    editor.send(Request::new(
        2.into(),
        "textDocument/hover".into(),
        json!({}),
    ));
    assert_eq!(
        editor.receive()["error"]["code"],
        ErrorCode::InvalidRequest as i32
    );
    editor.notify("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn the_highlighting_grammars_know_every_keyword() {
    let (grammar, keyword) = (
        read(&repository("grammar/tom.ebnf")),
        regex::Regex::new("\"([a-z]+)\"").unwrap(),
    );
    let textmate: Value =
        serde_json::from_str(&read(&repository("grammar/vscode/tom.tmLanguage.json"))).unwrap();
    let rules = textmate["patterns"].as_array().unwrap().iter();
    let rules = rules.filter(|rule| rule["name"].as_str().unwrap().starts_with("keyword"));
    let highlighted =
        regex::RegexSet::new(rules.map(|rule| rule["match"].as_str().unwrap())).unwrap();
    let vim = read(&repository("grammar/vim/syntax/tom.vim"));
    for found in keyword.captures_iter(&grammar) {
        assert!(
            highlighted.is_match(&found[1]) && vim.split_whitespace().any(|word| word == &found[1]),
            "{}",
            &found[1]
        );
    }
}
