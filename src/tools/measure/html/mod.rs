//! The report as one page. Users' text reaches it as JSON, and as explanations in which it is escaped. The page's policy
//! lets only its own script run.

use super::outcome::Outcome;
use super::score::Evaluation;
use crate::tools::author::explain;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

/// It stands near the start of every page.
pub const TITLE: &str = "<title>tomc evaluation</title>";
/// The details of this many items are packed together, and unpacked when one of them is opened.
const BUNDLE: usize = 100;
const SCRIPT: &str = concat!(
    include_str!("shared.js"),
    include_str!("summary.js"),
    include_str!("items.js")
);

/// What was evaluated.
#[derive(Serialize)]
pub struct About<'a> {
    pub rules: String,
    pub model: Option<&'a str>,
}

fn packed(value: &impl Serialize) -> String {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    let json = serde_json::to_vec(value).expect("details have text keys");
    std::io::Write::write_all(&mut packer, &json)
        .and_then(|()| packer.finish())
        .map(|bytes| BASE64_STANDARD.encode(bytes))
        .expect("memory takes any write")
}

/// How the scaffold has done against the bare model.
fn versus(outcome: &Outcome) -> Option<&'static str> {
    Some(
        match outcome
            .baseline
            .as_ref()?
            .comparable()
            .zip(outcome.trial.comparable())
        {
            Some((false, true)) => "fixed",
            Some((true, false)) => "broken",
            Some((true, true)) => "both right",
            Some((false, false)) => "both wrong",
            None => "not compared",
        },
    )
}

fn row<'a>(outcome: &'a Outcome, stories: &mut IndexSet<&'a str>) -> Json {
    let Outcome {
        id,
        corpus,
        route,
        reason,
        trial,
        tags,
        baseline,
        detail,
        ..
    } = outcome;
    let item = detail.as_ref().map(|detail| &detail.item);
    let unaided = detail.as_ref().map(|detail| &detail.unaided).map(|(trial, margin)| {
        json!({"status": trial.status, "right": trial.right, "hasChoice": trial.choice.is_some(), "margin": margin})
    });
    json!({
        "id": id.to_string(), "corpus": corpus, "route": route, "reason": reason,
        "status": trial.status, "right": trial.right, "choice": trial.choice, "unaided": unaided,
        "tag": tags.iter().map(|(name, value)| format!("{name}={value}")).collect::<Json>(),
        "versus": versus(outcome), "bare": baseline.as_ref().map(|bare| &bare.choice),
        "story": item.map(|item| stories.insert_full(&item.story).0),
        "question": item.map(|item| &item.question), "label": item.map(|item| &item.answer),
    })
}

pub fn page(about: &About, report: &Evaluation, outcomes: &[Outcome]) -> String {
    let mut stories = IndexSet::new();
    let details = |bundle: &[Outcome]| {
        packed(
            &bundle
                .iter()
                .map(|outcome| &outcome.detail)
                .collect::<Vec<_>>(),
        )
    };
    let data = json!({
        "about": about,
        "errors": report.total.tally.errors,
        "tables": report.sections(),
        "notes": report.notes(),
        "items": outcomes.iter().map(|outcome| row(outcome, &mut stories)).collect::<Json>(),
        "stories": packed(&stories),
        "bundleSize": BUNDLE,
        "bundles": outcomes.chunks(BUNDLE).map(details).collect::<Json>(),
    });
    // With no `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    // A browser reads line ends as LF before it takes the digest.
    let script = SCRIPT.replace('\r', "");
    include_str!("page.html")
        .replace(
            "SCRIPT-DIGEST",
            &BASE64_STANDARD.encode(Sha256::digest(&script)),
        )
        .replace(
            "/* style */",
            &[include_str!("page.css"), explain::STYLE].concat(),
        )
        .replace("/* script */", &script)
        .replace("\"data goes here\"", &data)
}
