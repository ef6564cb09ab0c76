//! Turns the matches of a block into rows, and finds what no pattern has read.

use super::evaluation::Evaluation;
use super::facts::Match;
use super::limits::Fault;
use super::matcher::Text;
use super::tables::{Block, CaptureId, GAP, HEAD, MatchRule, Parts, builtin};
use super::text::shape;
use super::value::{Polarity, Span, Value};

/// A match's span, polarity and number come before its captures.
const FIRST_CAPTURE: usize = 3;
const MOST_COLUMNS: usize = 32;

impl Evaluation<'_> {
    pub(super) fn extract(&mut self, block: &Block) -> Result<(), Fault> {
        self.gather_elements(&block.elements)?;
        if block.reads {
            self.size(builtin::POLARITY)?;
        }
        let Self { document, vocabulary, matcher, facts, lists, cells, fuel, profile, .. } = self;
        let mut row = [0; MOST_COLUMNS];
        let record = |rule: &MatchRule, span: Span, captures: &[(CaptureId, Value)]| {
            let captured = |capture| captures.iter().filter(move |entry| entry.0 == capture).map(|entry| entry.1);
            let (mut polarity, number) = (Polarity::Positive, facts.matches.len() as Value);
            if block.reads {
                let (head, first_gap) = (captured(HEAD).next().map_or(span, Span::unpack), facts.gaps.len() as u32);
                polarity = facts.polarity(head);
                facts.gaps.extend(captured(GAP).map(Span::unpack));
                let gaps = Span::new(first_gap, facts.gaps.len() as u32);
                let read = !rule.awaits_fact || rule.wanted.is_some_and(|wanted| wanted != polarity);
                facts.matches.push(Match { span, head, gaps, read });
            }
            if rule.wanted.is_some_and(|wanted| wanted != polarity) {
                return;
            }
            row[..FIRST_CAPTURE].copy_from_slice(&[span.pack(), polarity as Value, number]);
            for ((capture, &is_list), cell) in (0..).zip(&rule.captures).zip(&mut row[FIRST_CAPTURE..]) {
                *cell = if is_list {
                    cells.clear();
                    cells.extend(captured(capture));
                    lists.intern(cells)
                } else {
                    captured(capture).next().expect("every path binds a single capture")
                };
            }
            facts.push(rule.output, &row[..FIRST_CAPTURE + rule.captures.len()]);
        };
        matcher.find(block, Text { document, vocabulary }, fuel, profile, record)
    }

    /// Adds each longest run of unread words within a sentence. Punctuation needs no reading.
    pub(super) fn find_unread(&mut self, parts: Parts) {
        let Self { document, facts, read, .. } = self;
        read.clear();
        read.resize(document.tokens.len(), false);
        for found in facts.matches.iter().filter(|found| found.read) {
            let mut from = found.span.start;
            for gap in &facts.gaps[found.gaps.range()] {
                read[from as usize..gap.start as usize].fill(true);
                from = gap.end;
            }
            read[from as usize..found.span.end as usize].fill(true);
        }
        for stretch in document.stretches(parts) {
            let (tokens, mut next) = (&document.tokens[..stretch.end as usize], stretch.start as usize);
            let is_unread_word = |at: &usize| !read[*at] && tokens[*at].is(shape::WORD);
            while let Some(start) = (next..tokens.len()).find(is_unread_word) {
                let run = (start..document.sentence_at(start as u32).end as usize).take_while(|&at| !read[at]);
                next = run.filter(is_unread_word).last().unwrap_or(start) + 1;
                facts.push(builtin::UNREAD, &[Span::new(start as u32, next as u32).pack()]);
            }
        }
    }
}
