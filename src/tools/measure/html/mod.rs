//! The report as one page. All text reaches it as JSON, and its script only ever sets `textContent`.

use super::outcome::Outcome;
use super::score::Evaluation;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use serde_json::json;

/// The details of this many items are packed together, and unpacked when one of them is opened.
const BUNDLE: usize = 100;

fn packed(outcomes: &[Outcome]) -> String {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    let details = serde_json::to_vec(
        &outcomes
            .iter()
            .map(|outcome| &outcome.detail)
            .collect::<Vec<_>>(),
    )
    .expect("details have text keys");
    std::io::Write::write_all(&mut packer, &details)
        .and_then(|()| packer.finish())
        .map(|bytes| BASE64_STANDARD.encode(bytes))
        .expect("memory takes any write")
}

pub fn page(report: &Evaluation, outcomes: &[Outcome]) -> String {
    let row = |Outcome {
                   id,
                   corpus,
                   route,
                   reason,
                   margin,
                   trial,
                   detail,
                   ..
               }: &Outcome| {
        let question = detail.as_ref().map(|detail| &detail.question);
        json!([
            id.to_string(),
            corpus,
            route,
            trial.status,
            trial.right,
            trial.choice,
            reason,
            margin,
            question
        ])
    };
    let data = json!({
        "tables": report.headline().into_iter().filter(|(_, rows)| !rows.is_empty()).collect::<Vec<_>>(),
        "items": outcomes.iter().map(row).collect::<Vec<_>>(),
        "bundleSize": BUNDLE,
        "bundles": outcomes.chunks(BUNDLE).map(packed).collect::<Vec<_>>(),
    });
    // With no `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    include_str!("page.html")
        .replace("/* script */", include_str!("page.js"))
        .replace("\"data goes here\"", &data)
}
