//! What the targets in `fuzz/` run. Each takes any bytes, and panics only on a fault in tomc.

use crate::check::modules::load_in;
use crate::compiler::{Scrutiny, compile_modules};
use crate::corpus::{FieldNames, Input, Reader};
use crate::interpreter::Executable;
use crate::model::{reply, response};
use crate::syntax::lexer::{Kind, lex, unquote};
use crate::tools::author::explain::Explainer;
use crate::tools::author::format::format;
use crate::tools::author::testing;
use crate::tools::serve::{Dialect, resolve};
use serde_json::json;
use std::path::PathBuf;
use std::sync::LazyLock;

/// A few compressed bytes can stand for any number of records.
const MOST_RECORDS: usize = 1000;

static PROGRAM: LazyLock<Executable> = LazyLock::new(crate::bundled::program);

/// Rules that compile also have their tests run.
pub fn compiler(text: &str) {
    let (folder, file) = (
        PathBuf::from("/no-such-pack"),
        PathBuf::from("/no-such-pack/main.tom"),
    );
    let texts = [(file.clone(), text.to_owned())].into_iter().collect();
    let modules =
        load_in((folder.clone(), folder), vec![file], &texts).expect("the file is at hand");
    let compilation = compile_modules(modules, Scrutiny::Everything);
    compilation
        .diagnostics
        .iter()
        .take(3)
        .for_each(|found| drop(found.render(compilation.sources(), false)));
    compilation
        .into_program()
        .map(Executable::from)
        .iter()
        .for_each(|program| drop(testing::run(program, "")));
}

pub fn formatter(text: &str) {
    let meaning = |text| {
        let lexemes = lex(0, text)
            .into_iter()
            .filter(|lexeme| lexeme.kind != Kind::Blank);
        let read = |kind, text: &str| {
            if kind == Kind::String {
                unquote(text)
            } else {
                text.trim_end().to_owned()
            }
        };
        lexemes
            .map(|lexeme| (lexeme.kind, read(lexeme.kind, lexeme.text)))
            .collect::<Vec<_>>()
    };
    let Ok(formatted) = format(0, text) else {
        return;
    };
    assert_eq!(meaning(&formatted), meaning(text));
    assert_eq!(format(0, &formatted).as_ref(), Ok(&formatted));
}

/// Text in any of the formats, gzip, or Parquet.
pub fn corpus(bytes: &[u8]) {
    let names = FieldNames::default();
    let records = Reader::open(&Input::Request(bytes.to_vec()), &names)
        .into_iter()
        .flatten()
        .map_while(Result::ok);
    records
        .take(MOST_RECORDS)
        .for_each(|record| drop(record.item(&names)));
}

/// A list or a dictionary as Python writes it, and a prompt.
pub fn cell(text: &str) {
    let records =
        ["options", "tags", "story", "prompt", "questions"].map(|field| json!({field: text}));
    let names = FieldNames::default();
    Reader::of_records("cells", records.into(), &names)
        .flatten()
        .for_each(|record| drop(record.item(&names)));
}

/// The body of a request to `serve`, in each protocol.
pub fn request(bytes: &[u8]) {
    let request = serde_json::from_slice(bytes)
        .unwrap_or_else(|_| json!({"prompt": String::from_utf8_lossy(bytes)}));
    for dialect in [Dialect::Chat, Dialect::Completions, Dialect::Responses] {
        for chat in dialect.chats(&request).into_iter().flatten().flatten() {
            drop(resolve(
                &mut PROGRAM.solver(),
                &chat,
                &dialect.format(&request),
            ));
        }
    }
}

/// A model server's response. Only a success is ever a reply.
fn server_response(text: &str) {
    for status in [200, 400, 403, 500] {
        let (meaning, _) = response::read(
            status,
            text,
            &json!({"max_tokens": 1, "response_format": {}}),
        );
        assert!(status == 200 || meaning.is_err());
    }
}

/// The lines before the first empty one are the options.
pub fn model_reply(text: &str) {
    server_response(text);
    let (options, text) = text
        .split_once("\n\n")
        .unwrap_or(("the box\nthe basket", text));
    let options: Vec<_> = options.lines().take(26).map(str::to_owned).collect();
    for place in [reply::choice(text, &options), reply::named(text, &options)]
        .into_iter()
        .flatten()
    {
        assert!(place < options.len());
    }
    drop((reply::record(text), reply::free_answer(text)));
}

/// A line each for the story, the question and the options. A used solver must answer as a fresh one does.
pub fn engine(text: &str) {
    thread_local!(static USED: std::cell::RefCell<Explainer<'static>> = Explainer::new(&PROGRAM).into());
    let mut lines = text.split('\n');
    let (story, question) = (
        lines.next().unwrap_or_default(),
        lines.next().unwrap_or_default(),
    );
    let options: Vec<_> = lines.map(str::to_owned).collect();
    let fresh = PROGRAM.solver().solve((story, question, &options));
    let used = USED.with_borrow_mut(|explainer| explainer.explain((story, question, &options)));
    if let (Ok(fresh), Ok(used)) = (fresh, used) {
        USED.with_borrow(|explainer| explainer.html((story, question, &options), &used));
        assert_eq!(
            fresh.answer().map(|choice| choice.text(&options)),
            used.answer.as_deref()
        );
    }
}
