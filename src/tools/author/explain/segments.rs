//! The story in pieces, by what the rules made of each.

use super::Explainer;
use crate::engine::tables::builtin;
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
        let document = self.solver.document();
        let mut readings = vec![Reading::Plain; length];
        let mut paint = |span: Span, reading| {
            if document.story.contains(span) {
                readings[document.bytes(span)].fill(reading);
            }
        };
        let last = self.solver.route();
        if Some(last.name.as_str()) == route {
            for output in last
                .extractions()
                .filter(|output| !self.ignoring.contains(output))
            {
                self.solver
                    .facts(output)
                    .spans()
                    .for_each(|span| paint(span, Reading::Matched));
            }
            self.solver
                .facts(builtin::UNREAD)
                .spans()
                .for_each(|span| paint(span, Reading::Unread));
        }
        let mut from = 0;
        let segment = |run: &[Reading]| {
            from += run.len();
            (document.source[from - run.len()..from].to_owned(), run[0])
        };
        readings.chunk_by(|a, b| a == b).map(segment).collect()
    }
}
