//! Lets the patterns of a block compete for the text, and finds what no pattern has read.

use super::facts::{Facts, Match};
use super::limits::Fault;
use super::matcher::{Bounds, Goal, Scene};
use super::tables::{Automata, Block, GAP, HEAD, Lexicon, MatchRule, Parts, RelationId};
use super::text::shape;
use super::value::{Polarity, Span, Value};
use super::work::Work;

/// Bounds the memory of one route's prefilters.
const MOST_PREFILTER_CELLS: usize = 1 << 22;

/// For each class of word and each mark, the rules of a block that can start there, as bits.
struct Prefilter {
    /// Cells for each class or mark.
    stride: usize,
    /// Filled in as classes turn up, unless the route's blocks have used up their room.
    by_class: Vec<u64>,
    class_known: Vec<bool>,
    by_mark: Vec<u64>,
    marks: u64,
    rules: usize,
}

impl Prefilter {
    fn new(block: &Block, lexicon: &Lexicon, room: &mut usize) -> Self {
        let (stride, classes) = (block.rules.len().div_ceil(64), lexicon.membership.len() / lexicon.stride);
        *room += classes * stride;
        let classes = if *room > MOST_PREFILTER_CELLS { 0 } else { classes };
        let mut by_mark = vec![0; 64 * stride];
        for (number, rule) in block.rules.iter().enumerate() {
            bits(rule.pattern.first_marks).for_each(|mark| by_mark[mark * stride + number / 64] |= 1 << (number % 64));
        }
        let marks = block.rules.iter().fold(0, |marks, rule| marks | rule.pattern.first_marks);
        Self {
            stride,
            by_class: vec![0; classes * stride],
            class_known: vec![false; classes],
            by_mark,
            marks,
            rules: block.rules.len(),
        }
    }

    #[cold]
    fn learn(&mut self, class: u32, block: &Block, lexicon: &Lexicon) {
        self.class_known[class as usize] = true;
        for (number, rule) in block.rules.iter().enumerate() {
            if rule.pattern.first_sets.iter().any(|&set| lexicon.holds(set, class)) {
                self.by_class[class as usize * self.stride + number / 64] |= 1 << (number % 64);
            }
        }
    }

    #[cold]
    fn all_rules(&self, cell: usize) -> u64 {
        u64::MAX >> (64 - (self.rules - 64 * cell).min(64))
    }

    #[inline]
    fn candidates(&self, class: u32, marks: u64, cell: usize) -> u64 {
        let by_word =
            self.by_class.get(class as usize * self.stride + cell).copied().unwrap_or_else(|| self.all_rules(cell));
        bits(marks & self.marks).fold(by_word, |rules, mark| rules | self.by_mark[mark * self.stride + cell])
    }
}

#[inline]
fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The best match at one position so far.
struct Leader<'a> {
    rule: &'a MatchRule,
    end: u32,
    tied: bool,
}

/// The memory that matching the blocks of one route needs.
#[derive(Default)]
pub struct Extractor {
    prefilters: Vec<Option<Prefilter>>,
    prefilter_cells: usize,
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
        if self.prefilters.len() <= block.number {
            self.prefilters.resize_with(block.number + 1, || None);
        }
        self.prefilters[block.number].get_or_insert_with(|| Prefilter::new(block, lexicon, &mut self.prefilter_cells));
        for stretch in work.document.stretches(block.parts) {
            work.fuel.spend(stretch.len() as usize / 4)?;
            let mut from = stretch.start;
            while let Some((start, leader)) =
                self.next_match(block, Span::new(from, stretch.end), Scene { lexicon, automata, facts }, work)?
            {
                if !leader.tied {
                    self.record(block, leader.rule, Span::new(start, leader.end), facts, work);
                }
                from = leader.end;
            }
        }
        Ok(())
    }

    fn next_match<'a>(
        &mut self,
        block: &'a Block,
        stretch: Span,
        scene: Scene,
        work: &mut Work,
    ) -> Result<Option<(u32, Leader<'a>)>, Fault> {
        let prefilter = self.prefilters[block.number].as_mut().expect("the block has a prefilter");
        for start in stretch.start..stretch.end {
            let (class, marks) = (work.document.tokens[start as usize].class, scene.facts.marks[start as usize]);
            if prefilter.class_known.get(class as usize) == Some(&false) {
                prefilter.learn(class, block, scene.lexicon);
            }
            let mut leader: Option<Leader> = None;
            for cell in 0..prefilter.stride {
                for bit in bits(prefilter.candidates(class, marks, cell)) {
                    let rule = &block.rules[cell * 64 + bit];
                    let bounds = Bounds { sentence: work.document.sentence_at(start), limit: stretch.end };
                    let Some(end) = scene.search(rule.pattern.entry, start, bounds, Goal::Longest, work)? else {
                        continue;
                    };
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
            }
            if let Some(leader) = leader {
                return Ok(Some((start, leader)));
            }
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
            facts.matches.push(Match { span, gaps, read: suppressed || !rule.awaits_fact });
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
