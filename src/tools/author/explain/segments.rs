//! The story in pieces, by what the rules made of each.

use super::Explainer;
use crate::check::program::builtin;
use crate::engine::value::Span;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reading {
    Plain,
    /// An `extract` rule has found a fact in it.
    Matched,
    Unread,
}

pub type Segment = (String, Reading);

impl Explainer<'_> {
    /// For the item that was explained last, whose story is `length` bytes long.
    pub fn segments(&self, length: usize, route: Option<&str>) -> Vec<Segment> {
        let document = &self.solver.work.document;
        let mut readings = vec![Reading::Plain; length];
        let mut paint = |span: Span, reading| {
            if document.story.contains(span) {
                readings[document.bytes(span)].fill(reading);
            }
        };
        for derivation in
            self.solver.derivations.iter().filter(|derivation| Some(derivation.route.name.as_str()) == route)
        {
            let relations = &derivation.facts.relations;
            for output in derivation.route.extractions().filter(|output| !self.ignoring.contains(output)) {
                relations[output].rows().for_each(|row| paint(Span::unpack(row[0]), Reading::Matched));
            }
            relations[builtin::UNREAD].rows().for_each(|row| paint(Span::unpack(row[0]), Reading::Unread));
        }
        let mut from = 0;
        let segment = |run: &[Reading]| {
            from += run.len();
            (document.source[from - run.len()..from].to_owned(), run[0])
        };
        readings.chunk_by(|a, b| a == b).map(segment).collect()
    }
}
