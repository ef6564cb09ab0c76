//! `corpus fetch`, against a server on loopback.

use crate::mock_server::{Response, Server};
use crate::support::{Run, Scratch};
use serde_json::json;
use sha2::{Digest, Sha256};

const ITEM: &str =
    r#"{"story": "The cat ran to the hall.", "question": "Where is the cat?", "answer": "hall"}"#;

fn folder() -> Scratch {
    let sha256: String = Sha256::digest(ITEM)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let file = |name| json!({"name": name, "address": format!("pinned/{name}"), "bytes": ITEM.len(), "sha256": sha256});
    let manifest = json!({"cats": {"credit": "the tests", "licence": "MIT", "files": [file("a.jsonl"), file("b/b.jsonl")]}});
    Scratch::with_pets().file("manifest.json", manifest.to_string())
}

fn fetch(folder: &Scratch, server: &Server) -> Run {
    folder.run(&format!(
        "corpus fetch cats --manifest manifest.json --mirror {}",
        server.url
    ))
}

#[test]
fn a_fetched_benchmark_goes_by_its_name() {
    let (folder, server) = (
        folder(),
        Server::new(|_, _| Response::Raw(200, "", ITEM.into())),
    );
    folder
        .run("solve --rules pets.tom cats")
        .exits(2)
        .says("corpus fetch");
    fetch(&folder, &server)
        .exits(0)
        .says("licence: MIT")
        .says("credit: the tests");
    assert!(
        server.requests()[0]
            .head
            .starts_with("GET /v1/pinned/a.jsonl ")
    );
    assert_eq!(
        folder
            .run("solve --rules pets.tom cats")
            .exits(0)
            .column("answer"),
        json!(["hall", "hall"])
    );
    fetch(&folder, &server).exits(0).says("already");
    assert_eq!(server.requests().len(), 2);
    folder
        .run("corpus fetch dogs")
        .exits(2)
        .says("hitom, hitom-b");
}

#[test]
fn a_bad_download_leaves_nothing() {
    let faults: [fn() -> Response; 3] = [
        || Response::Raw(200, "", ITEM.replace("cat", "dog")),
        || Response::Raw(404, "", ITEM.into()),
        || Response::Drop,
    ];
    for fault in faults {
        let server = Server::new(move |number, _| {
            if number == 0 {
                Response::Raw(200, "", ITEM.into())
            } else {
                fault()
            }
        });
        let folder = folder();
        fetch(&folder, &server).exits(2).says("b.jsonl");
        folder
            .run("solve --rules pets.tom cats")
            .exits(2)
            .says("corpus fetch");
    }
}
