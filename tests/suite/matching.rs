//! The bit-parallel matcher against a plain one, on random patterns and texts.
//!
//! The texts have sentences that share a machine word and ones that are too long for it. The fact `run` may overlap
//! another, or go on past its sentence.

use crate::support::{seeded, solve};
use fastrand::Rng;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Display};
use std::ops::Range;

const WORDS: [&str; 5] = ["a", "b", "c", "d", ","];
const LOOK_BEHIND: usize = 16;
const FACTS: &str = r#"
mark story { run <- "a" "b"+; }
mark story { run <- "b" "b" "c" | "d" "c"; }
mark story { last_d <- "d" ahead("."); }
run @ s if last_d @ d, s == cover(d, next(next(d))), s within story;
"#;

enum Pattern {
    /// Any one of these phrases.
    Words(Vec<Vec<&'static str>>),
    Any,
    Word,
    Regex,
    Start,
    End,
    Fact,
    Gap,
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Optional(Box<Pattern>),
    Repeat(Box<Pattern>),
    Ahead(bool, Box<Pattern>),
    Behind(bool, Box<Pattern>),
    Capture(Box<Pattern>),
}

use Pattern::*;

/// A pattern that takes at least one token.
fn solid(random: &mut Rng, depth: u8) -> Pattern {
    let word = |random: &mut Rng| WORDS[random.usize(..WORDS.len())];
    match random.u8(if depth == 0 { 0..8 } else { 4..16 }) {
        0..5 => {
            let length = random.usize(1..=2);
            let mut phrase = |_| (0..length).map(|_| word(random)).collect();
            Words([0, 1, 2].map(&mut phrase)[..random.usize(1..=3)].to_vec())
        }
        5 => [Any, Word, Regex]
            .into_iter()
            .nth(random.usize(..3))
            .unwrap(),
        6 | 7 => Fact,
        8 | 9 => {
            // Plain words are tried after the other alternatives, wherever they stand.
            let count = random.usize(1..=2);
            let others = std::iter::repeat_with(|| solid(random, depth - 1))
                .filter(|part| !matches!(part, Words(_)));
            let mut parts: Vec<_> = others.take(count).collect();
            parts.push(solid(random, depth - 1));
            Choice(parts)
        }
        10 | 11 => Repeat(Box::new(solid(random, depth - 1))),
        12 => Sequence(vec![
            solid(random, depth - 1),
            Gap,
            solid(random, depth - 1),
        ]),
        _ => {
            let mut parts: Vec<_> = (0..random.usize(1..=2))
                .map(|_| any(random, depth - 1))
                .collect();
            parts.insert(random.usize(..=parts.len()), solid(random, depth - 1));
            Sequence(parts)
        }
    }
}

fn any(random: &mut Rng, depth: u8) -> Pattern {
    match random.u8(..12) {
        0 => Start,
        1 => End,
        2 | 3 => Optional(Box::new(solid(random, depth))),
        4 => Ahead(random.bool(), Box::new(solid(random, depth))),
        5 => Behind(random.bool(), Box::new(solid(random, depth))),
        _ => solid(random, depth),
    }
}

impl Pattern {
    /// Captures some part that takes tokens. Returns whether a match may take it other than once.
    fn capture_a_part(&mut self, random: &mut Rng) -> bool {
        let takes_tokens =
            |part: &&mut Pattern| !matches!(part, Start | End | Gap | Ahead(..) | Behind(..));
        match self {
            Optional(part) => part.capture_a_part(random) | true,
            Repeat(part) if random.bool() => part.capture_a_part(random) | true,
            Choice(parts) if random.bool() => {
                random.choice(parts).unwrap().capture_a_part(random) | true
            }
            Sequence(parts) => {
                let parts: Vec<_> = parts.iter_mut().filter(takes_tokens).collect();
                random.choice(parts).unwrap().capture_a_part(random)
            }
            _ => {
                *self = Capture(Box::new(std::mem::replace(self, Any)));
                false
            }
        }
    }
}

impl Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let joined = |parts: &[Pattern], by| {
            parts
                .iter()
                .map(Pattern::to_string)
                .collect::<Vec<_>>()
                .join(by)
        };
        let not = |holds: bool| if holds { "" } else { "!" };
        match self {
            Words(phrases) => {
                let phrases: Vec<_> = phrases
                    .iter()
                    .map(|phrase| format!("{:?}", phrase.join(" ")))
                    .collect();
                write!(out, "({})", phrases.join(" | "))
            }
            Any => out.write_str("Any"),
            Word => out.write_str("Word"),
            Regex => out.write_str(r#"r"[bd]""#),
            Start => out.write_str("Start"),
            End => out.write_str("End"),
            Fact => out.write_str("run"),
            Gap => out.write_str("..."),
            Sequence(parts) => write!(out, "({})", joined(parts, " ")),
            Choice(parts) => write!(out, "({})", joined(parts, " | ")),
            Optional(part) => write!(out, "({part}?)"),
            Repeat(part) => write!(out, "({part}+)"),
            Ahead(holds, part) => write!(out, "({}ahead({part}))", not(*holds)),
            Behind(holds, part) => write!(out, "({}behind({part}))", not(*holds)),
            Capture(part) => write!(out, "(x:{part})"),
        }
    }
}

struct Text {
    tokens: Vec<&'static str>,
    sentences: Vec<Range<usize>>,
    facts: BTreeSet<(usize, usize)>,
}

impl Text {
    fn new(random: &mut Rng) -> Self {
        let (mut tokens, mut sentences) = (Vec::new(), Vec::new());
        for _ in 0..random.usize(1..8) {
            let (start, length) = (
                tokens.len(),
                if random.u8(..8) == 0 { 55..80 } else { 0..20 },
            );
            tokens.push(WORDS[random.usize(..4)]);
            tokens.extend((0..random.usize(length)).map(|_| WORDS[random.usize(..WORDS.len())]));
            tokens.push(".");
            sentences.push(start..tokens.len());
        }
        let mut text = Self {
            tokens,
            sentences,
            facts: BTreeSet::new(),
        };
        let phrase = |words: &[&'static str]| Words(vec![words.to_vec()]);
        for pattern in [
            Sequence(vec![phrase(&["a"]), Repeat(Box::new(phrase(&["b"])))]),
            Choice(vec![phrase(&["b", "b", "c"]), phrase(&["d", "c"])]),
        ] {
            let found = text.winners(&[(pattern, 0)]);
            text.facts
                .extend(found.into_iter().map(|(_, start, (end, _))| (start, end)));
        }
        let running_on = text
            .tokens
            .windows(3)
            .enumerate()
            .filter(|(_, tokens)| tokens[..2] == ["d", "."]);
        text.facts
            .extend(running_on.map(|(start, _)| (start, start + 3)));
        text
    }

    /// Leftmost wins, then longest, then priority. Gives each winner's number, start and way.
    fn winners(&self, rules: &[(Pattern, u8)]) -> Vec<(usize, usize, Way)> {
        let (mut winners, mut next) = (Vec::new(), 0);
        for sentence in &self.sentences {
            let mut matcher = Matcher {
                text: self,
                sentence: sentence.clone(),
                known: HashMap::new(),
            };
            while next < sentence.end {
                let mut rivals = Vec::new();
                for (number, (pattern, priority)) in rules.iter().enumerate() {
                    let longest = matcher
                        .ways(pattern, next)
                        .into_iter()
                        .max_by_key(|way| way.0);
                    rivals.extend(longest.map(|way| ((way.0, *priority), number, way)));
                }
                rivals.sort();
                let Some((rank, number, way)) = rivals.pop() else {
                    next += 1;
                    continue;
                };
                if rivals.last().is_none_or(|rival| rival.0 < rank) {
                    winners.push((number, next, way));
                }
                next = rank.0;
            }
        }
        winners
    }
}

/// Where a match ends, and what it captures.
type Way = (usize, Vec<(usize, usize)>);

struct Matcher<'a> {
    text: &'a Text,
    sentence: Range<usize>,
    known: HashMap<(*const Pattern, usize), Vec<Way>>,
}

impl Matcher<'_> {
    /// The ways from a position, best first, and only the best to each end.
    fn ways(&mut self, pattern: &Pattern, at: usize) -> Vec<Way> {
        if let Some(known) = self.known.get(&(pattern as _, at)) {
            return known.clone();
        }
        let (mut ways, mut ends) = (self.all_ways(pattern, at), BTreeSet::new());
        ways.retain(|way| ends.insert(way.0));
        self.known.insert((pattern, at), ways.clone());
        ways
    }

    fn go_on(&mut self, (at, captures): &Way, pattern: &Pattern) -> Vec<Way> {
        self.ways(pattern, *at)
            .into_iter()
            .map(|(end, more)| (end, [&captures[..], &more].concat()))
            .collect()
    }

    fn all_ways(&mut self, pattern: &Pattern, at: usize) -> Vec<Way> {
        let rest = self
            .text
            .tokens
            .get(at..self.sentence.end)
            .unwrap_or_default();
        let taking =
            |tokens: usize, holds: bool| Vec::from_iter(holds.then(|| (at + tokens, Vec::new())));
        let is_word = |token: &&str| !matches!(*token, "," | ".");
        match pattern {
            Words(phrases) => taking(
                phrases[0].len(),
                phrases.iter().any(|phrase| rest.starts_with(phrase)),
            ),
            Any => taking(1, !rest.is_empty()),
            Word => taking(1, rest.first().is_some_and(is_word)),
            Regex => taking(1, matches!(rest.first(), Some(&"b" | &"d"))),
            Start => taking(0, at == self.sentence.start),
            End => taking(0, !rest.iter().any(is_word)),
            Fact => {
                let facts = self.text.facts.range((at, 0)..(at + 1, 0)).rev();
                facts
                    .flat_map(|fact| taking(fact.1 - at, !rest.is_empty()))
                    .collect()
            }
            Gap => (0..=rest.len())
                .flat_map(|tokens| taking(tokens, true))
                .collect(),
            Sequence(parts) => parts.iter().fold(taking(0, true), |ways, part| {
                let mut ends = BTreeSet::new();
                ways.iter()
                    .flat_map(|way| self.go_on(way, part))
                    .filter(|way| ends.insert(way.0))
                    .collect()
            }),
            Choice(parts) => parts.iter().flat_map(|part| self.ways(part, at)).collect(),
            Optional(part) => [self.ways(part, at), taking(0, true)].concat(),
            Repeat(part) => {
                let once = self.ways(part, at).into_iter();
                once.flat_map(|way| [self.go_on(&way, pattern), vec![way]].concat())
                    .collect()
            }
            Ahead(holds, part) => taking(0, self.ways(part, at).is_empty() != *holds),
            Behind(holds, part) => {
                let mut starts = at.saturating_sub(LOOK_BEHIND).max(self.sentence.start)..at;
                taking(
                    0,
                    starts.any(|start| self.ways(part, start).iter().any(|way| way.0 == at))
                        == *holds,
                )
            }
            Capture(part) => self
                .ways(part, at)
                .into_iter()
                .map(|(end, _)| (end, vec![(at, end)]))
                .collect(),
        }
    }
}

/// A block of competing patterns, and a pattern to test sentences with.
struct Case {
    rules: Vec<(Pattern, u8)>,
    test: Pattern,
    statements: String,
}

impl Case {
    /// The question "N?" gets a number that depends on every match and capture of case N.
    fn new(random: &mut Rng, case: usize) -> Self {
        let (mut rules, mut block, mut statements) = (Vec::new(), String::new(), String::new());
        for number in 0..random.usize(1..=3) {
            let (mut pattern, priority) = (solid(random, 3), random.u8(..2));
            let each = if pattern.capture_a_part(random) {
                "in"
            } else {
                "=="
            };
            let name = format!("m{case}_{number}");
            block += &format!("  {name}(x) <- {pattern} priority {priority};\n");
            statements += &format!(
                "p{case}(m, m, {number} + 1) if {name}(_) @ m;\np{case}(m, c, 7) if {name}(x) @ m, c {each} x;\n"
            );
            rules.push((pattern, priority));
        }
        let test = solid(random, 3);
        statements += &format!(
            "mark story {{\n{block}}}
p{case}(s, c, 11) if sentence @ s, s within story, c == between(first_token(s), last_token(s)), c ~ {test};
p{case}(s, c, 13) if sentence @ s, s within story, c == first_token(s), c matches {test};
decide {{
  answer sum {{ k * (1 + start(m)) * (3 + end(c)) + start(c), m, c, k if p{case}(m, c, k) }} if question ~ \"{case}\";
}}\n"
        );
        Self {
            rules,
            test,
            statements,
        }
    }

    fn digest(&self, text: &Text) -> usize {
        let mut parts = Vec::new();
        for (number, start, (end, captures)) in text.winners(&self.rules) {
            parts.push((start, (start, end), number + 1));
            parts.extend(captures.into_iter().map(|capture| (start, capture, 7)));
        }
        for sentence in &text.sentences {
            let mut matcher = Matcher {
                text,
                sentence: sentence.clone(),
                known: HashMap::new(),
            };
            let (first, last) = (sentence.start, sentence.end - 1);
            if (first + 1..last).any(|start| {
                matcher
                    .ways(&self.test, start)
                    .iter()
                    .any(|way| way.0 <= last)
            }) {
                parts.push((first, (first + 1, last), 11));
            }
            if matcher
                .ways(&self.test, first)
                .iter()
                .any(|way| way.0 == first + 1)
            {
                parts.push((first, (first, first + 1), 13));
            }
        }
        parts
            .into_iter()
            .map(|(at, (start, end), weight)| weight * (1 + at) * (3 + end) + start)
            .sum()
    }
}

/// A rule file with so many cases, items that put each to some texts, and the plain matcher's answers.
pub fn trial(seed: u64, cases: usize) -> (String, Vec<Value>, Vec<String>) {
    let random = &mut Rng::with_seed(seed);
    let texts: Vec<_> = (0..6).map(|_| Text::new(random)).collect();
    let (mut rules, mut items, mut answers) =
        (format!("tom 1;\nroute a;\n{FACTS}"), Vec::new(), Vec::new());
    for number in 0..cases {
        let case = Case::new(random, number);
        rules += &case.statements;
        for text in &texts {
            items.push(json!({"story": text.tokens.join(" "), "question": format!("{number}?")}));
            answers.push(case.digest(text).to_string());
        }
    }
    (rules, items, answers)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn patterns_agree_with_a_plain_matcher(seed in prop::num::u64::ANY.no_shrink()) {
        let (rules, items, answers) = trial(seed, 15);
        let results = solve(&rules, &items).exits(0).lines();
        prop_assert_eq!(results.len(), items.len());
        for ((result, answer), item) in results.iter().zip(&answers).zip(&items) {
            prop_assert_eq!(result["answer"].as_str(), Some(answer.as_str()), "{}\n{}", item, rules);
        }
    }
}
