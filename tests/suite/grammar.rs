//! Interprets `grammar/tom.ebnf`, to show that it describes the files that the parser takes.

use crate::support::{files_below, read, repository};
use regex::Regex;
use std::collections::{BTreeSet, HashMap};
use std::iter::Peekable;
use std::sync::LazyLock;

enum Node {
    Terminal(String),
    Name(String),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeated(Box<Node>),
    Except(Box<Node>, Box<Node>),
}

type Symbols<'a> = Peekable<std::vec::IntoIter<&'a str>>;

static GRAMMAR: LazyLock<HashMap<String, Node>> = LazyLock::new(|| {
    let text = read(&repository("grammar/tom.ebnf"));
    let symbol = Regex::new(r#"(?s)\(\*.*?\*\)|"[^"]+"|\w+|\S"#).unwrap();
    let symbols = symbol
        .find_iter(&text)
        .map(|found| found.as_str())
        .filter(|symbol| !symbol.starts_with("(*"));
    let mut symbols = symbols.collect::<Vec<_>>().into_iter().peekable();
    let mut productions = HashMap::new();
    while let Some(name) = symbols.next() {
        assert_eq!(symbols.next(), Some("="), "after {name}");
        assert!(
            productions
                .insert(name.to_owned(), choice(&mut symbols, ";"))
                .is_none(),
            "{name} is defined twice"
        );
    }
    productions
});

fn choice(symbols: &mut Symbols, close: &str) -> Node {
    let (mut alternatives, mut sequence) = (Vec::new(), Vec::new());
    while symbols.next_if_eq(&close).is_none() {
        if symbols.next_if_eq(&"|").is_some() {
            alternatives.push(Node::Sequence(std::mem::take(&mut sequence)));
        } else {
            sequence.push(factor(symbols));
        }
    }
    alternatives.push(Node::Sequence(sequence));
    Node::Choice(alternatives)
}

fn factor(symbols: &mut Symbols) -> Node {
    let node = match symbols
        .next()
        .expect("the grammar ends inside a production")
    {
        "(" => choice(symbols, ")"),
        "[" => Node::Choice(vec![choice(symbols, "]"), Node::Sequence(Vec::new())]),
        "{" => Node::Repeated(choice(symbols, "}").into()),
        quoted if quoted.starts_with('"') => Node::Terminal(quoted.trim_matches('"').to_owned()),
        name => Node::Name(name.to_owned()),
    };
    if symbols.next_if_eq(&"-").is_some() {
        Node::Except(node.into(), factor(symbols).into())
    } else {
        node
    }
}

const CLASSES: [&str; 5] = ["REGEX", "STRING", "NAME", "NUMBER", "OPEN"];

/// Its text, and its class if it has one.
type Lexeme<'a> = (&'a str, Option<&'static str>);

fn lexemes(text: &str) -> Vec<Lexeme<'_>> {
    static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
        let lexeme = r#"(?x) //.* | (?<REGEX> r"(?:[^"\\\n]|\\.)*" ) | (?<STRING> """(?s:.*?)""" | "(?:[^"\\\n]|\\.)*" )
            | (?<NAME> [\p{XID_Start}_]\p{XID_Continue}* ) | (?<NUMBER> [0-9]+(?:\.[0-9]+)? ) | \s\( | (?<OPEN> \( )
            | \.\.\. | <- | -> | [=!<>]= | \S"#;
        Regex::new(lexeme).unwrap()
    });
    let classified = LEXEME.captures_iter(text).map(|found| {
        (
            found.get(0).unwrap().as_str().trim(),
            CLASSES
                .into_iter()
                .find(|class| found.name(class).is_some()),
        )
    });
    classified
        .filter(|(text, _)| !text.starts_with("//"))
        .collect()
}

/// Every place at which the node can end, if it starts at one of `starts`.
fn ends(node: &Node, starts: &BTreeSet<usize>, lexemes: &[Lexeme]) -> BTreeSet<usize> {
    let step = |fits: &dyn Fn(&Lexeme) -> bool| {
        starts
            .iter()
            .filter(|&&at| lexemes.get(at).is_some_and(fits))
            .map(|at| at + 1)
            .collect()
    };
    match node {
        _ if starts.is_empty() => BTreeSet::new(),
        Node::Terminal(text) => step(&|lexeme| lexeme.0 == text),
        Node::Name(class) if CLASSES.contains(&class.as_str()) => {
            step(&|lexeme| lexeme.1 == Some(class))
        }
        Node::Name(name) => ends(&GRAMMAR[name], starts, lexemes),
        Node::Sequence(parts) => parts
            .iter()
            .fold(starts.clone(), |starts, part| ends(part, &starts, lexemes)),
        Node::Choice(parts) => parts
            .iter()
            .flat_map(|part| ends(part, starts, lexemes))
            .collect(),
        // Both sides are one lexeme long.
        Node::Except(wanted, barred) => {
            &ends(wanted, starts, lexemes) - &ends(barred, starts, lexemes)
        }
        Node::Repeated(body) => {
            let (mut all, mut fresh) = (starts.clone(), starts.clone());
            while !fresh.is_empty() {
                fresh = ends(body, &fresh, lexemes)
                    .into_iter()
                    .filter(|&end| all.insert(end))
                    .collect();
            }
            all
        }
    }
}

pub fn accepts(text: &str) -> bool {
    let lexemes = lexemes(text);
    ends(&GRAMMAR["file"], &[0].into(), &lexemes).contains(&lexemes.len())
}

#[test]
fn the_grammar_accepts_the_bundled_rules_and_the_fixtures() {
    for file in [
        files_below("rules", "tom"),
        files_below("tests/fixtures/language", "tom"),
    ]
    .concat()
    {
        assert!(accepts(&read(&file)), "{}", file.display());
    }
}

#[test]
fn of_the_faulty_files_it_rejects_just_those_with_syntax_errors() {
    for file in files_below("tests/fixtures/diagnostics", "tom") {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let is_malformed = name.starts_with("syntax_") || name == "many_faults_in_one_run";
        assert_eq!(accepts(&read(&file)), !is_malformed, "{name}");
    }
}
