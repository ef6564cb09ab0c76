//! Turns the matches of a block into rows, and finds what no pattern has read.

use super::evaluation::Evaluation;
use super::facts::{Facts, Match, Tie};
use super::limits::Fault;
use super::matcher::{Sink, Text};
use super::tables::{Block, CaptureId, GAP, HEAD, MatchRule, Parts, builtin};
use super::text::shape;
use super::value::{Lists, Polarity, Span, Value};

/// A match's span, polarity and number come before its captures.
const FIRST_CAPTURE: usize = 3;

struct Recorder<'a, 't> {
    reads: bool,
    /// Whether matches that no rule reads get rows too.
    keeps_all: bool,
    facts: &'a mut Facts<'t>,
    lists: &'a mut Lists,
    cells: &'a mut Vec<Value>,
}

impl Sink for Recorder<'_, '_> {
    #[inline(always)]
    fn record(&mut self, rule: &MatchRule, span: Span, captures: &[(CaptureId, Value)]) {
        let (mut polarity, number) = (Polarity::Positive, self.facts.matches.len() as Value);
        if self.reads {
            let (mut head, first_gap) = (span, self.facts.gaps.len() as u32);
            captures
                .iter()
                .filter(|entry| entry.0 == GAP)
                .for_each(|gap| self.facts.gaps.push(Span::unpack(gap.1)));
            captures
                .iter()
                .find(|entry| entry.0 == HEAD)
                .inspect(|marked| head = Span::unpack(marked.1));
            polarity = self.facts.polarity(head);
            let read = !rule.awaits_fact || rule.wanted.is_some_and(|wanted| wanted != polarity);
            let gaps = Span::new(first_gap, self.facts.gaps.len() as u32);
            self.facts.matches.push(Match {
                span,
                head,
                gaps,
                read,
            });
        }
        if (rule.is_used || self.keeps_all) && rule.wanted.is_none_or(|wanted| wanted == polarity) {
            self.add_row(rule, [span.pack(), polarity as Value, number], captures);
        }
    }

    fn record_tie(&mut self, rules: [&MatchRule; 2], span: Span) {
        self.facts.ties.push(Tie {
            span,
            outputs: rules.map(|rule| rule.output),
        });
    }
}

impl Recorder<'_, '_> {
    #[inline]
    fn add_row(
        &mut self,
        rule: &MatchRule,
        first: [Value; FIRST_CAPTURE],
        captures: &[(CaptureId, Value)],
    ) {
        let value = |(capture, &is_list): (CaptureId, &bool)| {
            let mut captured = captures
                .iter()
                .filter(|entry| entry.0 == capture)
                .map(|entry| entry.1);
            if !is_list {
                return captured.next().expect("every path binds a single capture");
            }
            self.cells.clear();
            captured.for_each(|value| self.cells.push(value));
            self.lists.intern(self.cells)
        };
        self.facts.relations[rule.output].push_parts(&first, (0..).zip(&rule.captures).map(value));
        self.facts.count += 1;
    }
}

impl Evaluation<'_> {
    pub(super) fn extract(&mut self, block: &Block) -> Result<(), Fault> {
        self.gather_elements(&block.elements)?;
        if block.reads {
            self.size(builtin::POLARITY)?;
        }
        let Self {
            document,
            vocabulary,
            matcher,
            facts,
            lists,
            cells,
            fuel,
            profile,
            ..
        } = self;
        let recorder = Recorder {
            reads: block.reads,
            keeps_all: self.is_watched,
            facts,
            lists,
            cells,
        };
        matcher.find(
            block,
            Text {
                document,
                vocabulary,
            },
            fuel,
            profile,
            recorder,
        )
    }

    /// Adds each longest run of unread words within a sentence. Punctuation needs no reading.
    pub(super) fn find_unread(&mut self, parts: Parts) {
        let Self {
            document,
            facts,
            read,
            ..
        } = self;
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
            let (tokens, mut next) = (
                &document.tokens[..stretch.end as usize],
                stretch.start as usize,
            );
            let is_unread_word = |at: &usize| !read[*at] && tokens[*at].is(shape::WORD);
            while let Some(start) = (next..tokens.len()).find(is_unread_word) {
                let run = (start..document.sentence_at(start as u32).end as usize)
                    .take_while(|&at| !read[at]);
                next = run.filter(is_unread_word).last().unwrap_or(start) + 1;
                facts.push(
                    builtin::UNREAD,
                    &[Span::new(start as u32, next as u32).pack()],
                );
            }
        }
    }
}
