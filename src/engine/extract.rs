//! Lets the patterns of a block compete for the text, and finds what no pattern has read.

use super::facts::{Facts, Match};
use super::limits::Fault;
use super::matcher::{Goal, Scene};
use super::tables::{Automata, Block, GAP, HEAD, Lexicon, MatchRule, Parts, RelationId};
use super::text::shape;
use super::value::{Polarity, Span, Value};
use super::work::Work;
use std::time::Instant;

/// The best match at one position so far.
struct Leader<'a> {
    rule: &'a MatchRule,
    end: u32,
    tied: bool,
}

/// The memory that matching the blocks of one route needs.
#[derive(Default)]
pub struct Extractor {
    captures: Vec<(u16, Value)>,
    row: Vec<Value>,
    read: Vec<bool>,
}

impl Extractor {
    /// Leftmost wins, then longest, then priority. Text on which different rules tie stays unread.
    pub fn run(
        &mut self,
        block: &Block,
        (lexicon, automata): (&Lexicon, &Automata),
        facts: &mut Facts,
        work: &mut Work,
    ) -> Result<(), Fault> {
        let Some(first) = block.rules.first() else { return Ok(()) };
        let prefilter = work.trail.prefilter(Scene { lexicon, automata, facts }, first.entry);
        for stretch in work.document.stretches(block.parts) {
            work.fuel.spend(stretch.len() as usize / 4)?;
            let mut from = stretch.start;
            while let Some((start, leader)) = self.next_match(
                block,
                prefilter,
                Span::new(from, stretch.end),
                Scene { lexicon, automata, facts },
                work,
            )? {
                if !leader.tied {
                    self.record(block, leader.rule, Span::new(start, leader.end), facts, work);
                }
                from = leader.end;
            }
        }
        Ok(())
    }

    #[inline]
    fn next_match<'a>(
        &mut self,
        block: &'a Block,
        prefilter: usize,
        mut stretch: Span,
        scene: Scene,
        work: &mut Work,
    ) -> Result<Option<(u32, Leader<'a>)>, Fault> {
        let entries = block.rules.iter().map(|rule| rule.entry);
        while let Some((start, candidates)) = work.trail.next_start(scene, prefilter, entries.clone(), stretch) {
            let mut leader: Option<Leader> = None;
            for nth in candidates.range() {
                let candidate = work.trail.prefilters.all[prefilter].candidate(nth, scene.facts.marks[start as usize]);
                let Some(rule) = candidate.map(|number| &block.rules[number]) else { continue };
                let started = work.profile.is_some().then(Instant::now);
                let end = scene.find(rule.entry, start, stretch.end, Goal::Longest, work)?;
                if let Some((profile, started)) = work.profile.as_mut().zip(started) {
                    profile.note_pattern(rule.output, started, end.is_some());
                }
                let Some(end) = end else { continue };
                match &mut leader {
                    Some(best) if (end, rule.priority) < (best.end, best.rule.priority) => {}
                    Some(best) if (end, rule.priority) == (best.end, best.rule.priority) => {
                        best.tied |= rule.meaning != best.rule.meaning || work.trail.captures != self.captures;
                    }
                    _ => {
                        leader = Some(Leader { rule, end, tied: false });
                        std::mem::swap(&mut self.captures, &mut work.trail.captures);
                    }
                }
            }
            if let Some(leader) = leader {
                return Ok(Some((start, leader)));
            }
            stretch.start = start + 1;
        }
        Ok(None)
    }

    fn record(&mut self, block: &Block, rule: &MatchRule, span: Span, facts: &mut Facts, work: &mut Work) {
        let captured = |capture: u16| self.captures.iter().filter(move |entry| entry.0 == capture).map(|entry| entry.1);
        let head = captured(HEAD).next().map_or(span, Span::unpack);
        let polarity = if block.reads { facts.polarity(head) } else { Polarity::Positive };
        let suppressed = rule.wanted.is_some_and(|wanted| wanted != polarity);
        let number = facts.matches.len() as Value;
        if block.reads {
            let first_gap = facts.gaps.len() as u32;
            facts.gaps.extend(captured(GAP).map(Span::unpack));
            let gaps = Span::new(first_gap, facts.gaps.len() as u32);
            facts.matches.push(Match { span, head, gaps, read: suppressed || !rule.awaits_fact });
        }
        if suppressed {
            return;
        }
        self.row.clear();
        self.row.extend([span.pack(), polarity as Value, number]);
        for (capture, &is_list) in (0..).zip(&rule.captures) {
            self.row.push(if is_list {
                work.cells.clear();
                work.cells.extend(captured(capture));
                work.lists.intern(&work.cells)
            } else {
                captured(capture).next().expect("every path binds a single capture")
            });
        }
        facts.push(rule.output, &self.row);
    }

    /// Adds each longest run of unread words within a sentence. Punctuation needs no reading.
    pub fn find_unread(&mut self, unread: RelationId, parts: Parts, facts: &mut Facts, work: &Work) {
        let document = &work.document;
        self.read.clear();
        self.read.resize(document.tokens.len(), false);
        for found in facts.matches.iter().filter(|found| found.read) {
            let mut from = found.span.start;
            for gap in &facts.gaps[found.gaps.range()] {
                self.read[from as usize..gap.start as usize].fill(true);
                from = gap.end;
            }
            self.read[from as usize..found.span.end as usize].fill(true);
        }
        let mut run: Option<Span> = None;
        for position in document.stretches(parts).flat_map(|stretch| stretch.start..stretch.end) {
            let (token, read) = (&document.tokens[position as usize], self.read[position as usize]);
            let ends = |run: &mut Span| read || document.tokens[run.start as usize].sentence != token.sentence;
            if let Some(finished) = run.take_if(ends) {
                facts.push(unread, &[finished.pack()]);
            }
            if !read && token.is(shape::WORD) {
                run = Some(Span::new(run.map_or(position, |run| run.start), position + 1));
            }
        }
        if let Some(finished) = run {
            facts.push(unread, &[finished.pack()]);
        }
    }
}
