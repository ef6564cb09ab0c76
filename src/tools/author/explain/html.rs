//! An explanation in HTML, for notebooks and the evaluation page. The template escapes all text.

use super::readings::Reading;
use super::timeline::IN_DOUBT;
use super::{Event, Explainer, Explanation, Node};
use crate::engine::Texts;
use indexmap::IndexSet;
use minijinja::Environment;
use minijinja::value::Serde;
use rustc_hash::FxHashSet;
use serde_json::{Value as Json, json};
use std::ops::Range;
use std::sync::LazyLock;

pub const STYLE: &str = include_str!("explanation.css");
/// By its ending, MiniJinja knows to escape.
const TEMPLATE: &str = "explanation.html";

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates
        .add_template(TEMPLATE, include_str!("explanation.html"))
        .expect("the template is sound");
    templates
});

/// Also notes where the words of each step start and end.
fn steps(nodes: &[Node], edges: &mut FxHashSet<usize>) -> Json {
    let step = |Node {
                    fact,
                    text,
                    bytes,
                    rule,
                    from,
                }: &Node| {
        edges.extend([bytes.start, bytes.end]);
        json!({"fact": fact, "text": text, "start": bytes.start, "end": bytes.end, "rule": rule, "premises": steps(from, edges)})
    };
    nodes.iter().map(step).collect()
}

/// Marks the words on which a proof rests. A pack that reads events has no `extract` rule to show them.
fn mark_grounds(nodes: &[Node], readings: &mut [Reading]) {
    for node in nodes {
        if node.from.is_empty() {
            let plain = readings[node.bytes.clone()]
                .iter_mut()
                .filter(|reading| **reading == Reading::Plain);
            plain.for_each(|reading| *reading = Reading::Matched);
        }
        mark_grounds(&node.from, readings);
    }
}

/// A row for each event, and a column for each person.
fn grid(timeline: &[Event]) -> Json {
    let people: IndexSet<_> = timeline
        .iter()
        .flat_map(|event| event.beliefs.keys())
        .collect();
    let row = |Event {
                   text,
                   about,
                   reality,
                   beliefs,
                   ..
               }: &Event| {
        let is_sure = |value: &&String| *value != IN_DOUBT;
        let cell = |person: &&String| {
            let belief = beliefs.get(*person);
            let known = belief.filter(is_sure).zip(reality.as_ref().filter(is_sure));
            json!({"value": belief, "is_false": known.is_some_and(|(belief, reality)| belief != reality)})
        };
        json!({"text": text, "about": about, "reality": reality, "beliefs": people.iter().map(cell).collect::<Json>()})
    };
    json!({"people": people, "events": timeline.iter().map(row).collect::<Json>()})
}

impl Explainer<'_> {
    /// For the item that was explained last. It needs the [`STYLE`].
    pub fn html(&self, (story, question, options): Texts, explanation: &Explanation) -> String {
        let mut edges = FxHashSet::default();
        let [proof, failed] =
            [&explanation.proof, &explanation.failed].map(|nodes| steps(nodes, &mut edges));
        let (document, mut readings) = (
            self.solver.document(),
            self.readings(explanation.route.as_deref()),
        );
        mark_grounds(&explanation.proof, &mut readings);
        let pieces = |part: Range<usize>| {
            let starts = part.clone().filter(|&at| {
                at == part.start || readings[at] != readings[at - 1] || edges.contains(&at)
            });
            let cuts: Vec<_> = starts.chain([part.end]).collect();
            let piece = |cut: &[usize]| json!({"start": cut[0], "text": document.source[cut[0]..cut[1]], "reading": readings[cut[0]]});
            cuts.windows(2).map(piece).collect::<Json>()
        };
        // In the document a line break follows each part, and the options are sorted.
        let mut start = 0;
        let mut next_part = |text: &str| {
            let part = start..start + text.len();
            start = part.end + 1;
            pieces(part)
        };
        let (story, question) = (next_part(story), next_part(question));
        let mut shown_options = vec![Json::Null; options.len()];
        for &place in &document.option_places {
            shown_options[place] = next_part(&options[place]);
        }
        let variables = json!({
            "story": story, "question": question, "options": shown_options,
            "answer": explanation.answer, "guess": explanation.guess, "reason": explanation.reason,
            "timeline": grid(&explanation.timeline), "proof": proof, "failed": failed,
        });
        let html = TEMPLATES
            .get_template(TEMPLATE)
            .and_then(|template| template.render(Serde(&variables)));
        html.expect("the template fits its variables")
    }
}
