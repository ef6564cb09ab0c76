//! The report as one page. All text reaches it as JSON, and its script only ever sets `textContent`.

use super::explain::{Explainer, Segment};
use super::outcome::Outcome;
use super::score::Evaluation;
use crate::runtime::corpus::Item;
use crate::runtime::model::consult::Exchange;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use serde_json::json;

/// The details of this many items are packed together, and unpacked when one of them is opened.
const BUNDLE: usize = 100;

/// What an item opens to.
#[derive(Clone, Debug, Serialize)]
pub struct Detail {
    story: Vec<Segment>,
    question: String,
    options: Vec<String>,
    label: Option<String>,
    proof: String,
    timeline: String,
    exchanges: Vec<Exchange>,
}

impl Detail {
    pub fn new(item: &Item, explainer: &mut Explainer, exchanges: &[Exchange]) -> Option<Self> {
        let explanation = explainer.explain((&item.story, &item.question, &item.options)).ok()?;
        Some(Self {
            story: explainer.segments(item.story.len(), explanation.route.as_deref()),
            question: item.question.clone(),
            options: item.options.clone(),
            label: item.answer.clone(),
            proof: explanation.proof.iter().chain(&explanation.failed).map(ToString::to_string).collect(),
            timeline: explanation.timeline.iter().map(ToString::to_string).collect(),
            exchanges: exchanges.to_vec(),
        })
    }
}

fn packed(outcomes: &[Outcome]) -> String {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    let details = serde_json::to_vec(&outcomes.iter().map(|outcome| &outcome.detail).collect::<Vec<_>>())
        .expect("details have text keys");
    std::io::Write::write_all(&mut packer, &details)
        .and_then(|()| packer.finish())
        .map(|bytes| BASE64_STANDARD.encode(bytes))
        .expect("memory takes any write")
}

pub fn page(report: &Evaluation, outcomes: &[Outcome]) -> String {
    let row = |Outcome { id, corpus, route, reason, margin, trial, detail, .. }: &Outcome| {
        let question = detail.as_ref().map(|detail| &detail.question);
        json!([id.to_string(), corpus, route, trial.status, trial.right, trial.choice, reason, margin, question])
    };
    let data = json!({
        "tables": report.headline().into_iter().filter(|(_, rows)| !rows.is_empty()).collect::<Vec<_>>(),
        "items": outcomes.iter().map(row).collect::<Vec<_>>(),
        "bundleSize": BUNDLE,
        "bundles": outcomes.chunks(BUNDLE).map(packed).collect::<Vec<_>>(),
    });
    // With no `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    include_str!("page.html").replace("/* script */", include_str!("page.js")).replace("\"data goes here\"", &data)
}
