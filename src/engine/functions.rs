//! The built-in functions of the language.

use super::evaluation::Evaluation;
use super::limits::Fault;
use super::tables::{Clock, WordId, builtin, traits};
use super::text::{shape, write_key};
use super::value::{ONE, Span, Value, parse_number};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Least,
    Greatest,
    Story,
    Question,
    Start,
    End,
    Length,
    Time,
    Polarity,
    FirstToken,
    LastToken,
    Next,
    Previous,
    SentenceOf,
    Cover,
    Between,
    Tokens,
    Number,
    Key,
    Keys,
    Stem,
    Stems,
    Lemma,
    Join,
    List,
    Size,
    First,
    Last,
    Append,
    Union,
    Common,
    Without,
    /// Where the sentence before a position starts, and where the one after it ends. Only the optimiser calls these two.
    SentenceStartAt,
    SentenceEndAt,
}

impl Evaluation<'_> {
    /// A function's result, or `None` where it has none, such as the token before the first.
    #[inline(always)]
    pub fn call(
        &mut self,
        function: Function,
        arguments: &[Value],
    ) -> Result<Option<Value>, Fault> {
        let span = |index: usize| Span::unpack(arguments[index]);
        let filled = || Some(span(0)).filter(|span| !span.is_empty());
        let token = |position: u32| Span::new(position, position + 1).pack();
        let count = |count: u32| Some(Value::from(count) * ONE);
        let checked = |number: Option<Value>| number.map(Some).ok_or(Fault::Arithmetic);
        let document = &self.document;
        Ok(match function {
            Function::Add => checked(arguments[0].checked_add(arguments[1]))?,
            Function::Subtract => checked(arguments[0].checked_sub(arguments[1]))?,
            Function::Multiply => checked(
                arguments[0]
                    .checked_mul(arguments[1])
                    .map(|product| product / ONE),
            )?,
            Function::Divide => checked(
                arguments[0]
                    .checked_mul(ONE)
                    .and_then(|scaled| scaled.checked_div(arguments[1])),
            )?,
            Function::Least => Some(arguments[0].min(arguments[1])),
            Function::Greatest => Some(arguments[0].max(arguments[1])),
            Function::Story => Some(document.story.pack()),
            Function::Question => Some(document.question.pack()),
            Function::Start => count(span(0).start),
            Function::End => count(span(0).end),
            Function::Length => count(span(0).len()),
            Function::Time => {
                self.size(builtin::PRECEDES)?;
                count(self.facts.times.of(span(0).start, Clock::Event))
            }
            Function::Polarity => {
                self.size(builtin::POLARITY)?;
                self.fuel.spend(span(0).len() as usize / 8)?;
                Some(self.facts.polarity(span(0)) as Value)
            }
            Function::FirstToken => filled().map(|span| token(span.start)),
            Function::LastToken => filled().map(|span| token(span.end - 1)),
            Function::Next => filled()
                .filter(|span| span.end < document.part_at(span.end - 1).end)
                .map(|s| token(s.end)),
            Function::Previous => filled()
                .filter(|span| span.start > document.part_at(span.start).start)
                .map(|span| token(span.start - 1)),
            Function::SentenceOf => filled().map(|span| document.sentence_at(span.start).pack()),
            Function::Cover => Some(
                Span::new(
                    span(0).start.min(span(1).start),
                    span(0).end.max(span(1).end),
                )
                .pack(),
            ),
            Function::Between => {
                (span(0).end <= span(1).start).then(|| Span::new(span(0).end, span(1).start).pack())
            }
            Function::Tokens => Some(self.make_list((span(0).start..span(0).end).map(token))?),
            Function::Number => Some(document.text(span(0)))
                .filter(|text| text.len() < 32)
                .and_then(parse_number),
            Function::Key => Some(self.key_of(span(0))?),
            Function::Keys => Some(self.keys_of(arguments[0])?),
            Function::Stem => Some(self.vocabulary.stem(arguments[0] as WordId).into()),
            Function::Stems => Some(self.stems(span(0))?),
            Function::Lemma => {
                let listed = self
                    .tables
                    .lexicon
                    .lemmas
                    .get(&(arguments[0] as WordId))
                    .copied();
                Some(
                    listed
                        .unwrap_or_else(|| self.vocabulary.stem(arguments[0] as WordId))
                        .into(),
                )
            }
            Function::Join => Some(self.join(arguments[0], arguments[1])?),
            Function::List => Some(self.make_list(arguments.iter().copied())?),
            Function::Size => count(self.lists.get(arguments[0]).len() as u32),
            Function::First => self.lists.get(arguments[0]).first().copied(),
            Function::Last => self.lists.get(arguments[0]).last().copied(),
            Function::Append | Function::Union | Function::Common | Function::Without => {
                Some(self.combine(function, arguments[0], arguments[1])?)
            }
            Function::SentenceStartAt | Function::SentenceEndAt => {
                let is_start = function == Function::SentenceStartAt;
                let token = (arguments[0] / ONE - Value::from(is_start))
                    .min(document.tokens.len() as Value - 1)
                    .max(0);
                let sentence = document
                    .tokens
                    .get(token as usize)
                    .map_or(Span::default(), |_| document.sentence_at(token as u32));
                count(if is_start {
                    sentence.start
                } else {
                    sentence.end
                })
            }
        })
    }

    pub(super) fn make_list(&mut self, items: impl Iterator<Item = Value>) -> Result<Value, Fault> {
        self.cells.clear();
        self.cells.extend(items);
        self.intern_cells()
    }

    pub(super) fn intern_cells(&mut self) -> Result<Value, Fault> {
        self.fuel.spend(self.cells.len())?;
        Ok(self.lists.intern(&self.cells))
    }

    /// A span without the punctuation around it and the articles that lead it.
    #[inline]
    pub(super) fn trimmed(&self, mut span: Span) -> Span {
        let tokens = &self.document.tokens;
        while !span.is_empty() && !tokens[span.end as usize - 1].is(shape::WORD) {
            span.end -= 1;
        }
        let leads = |at: u32| {
            !tokens[at as usize].is(shape::WORD) || tokens[at as usize].has(traits::ARTICLE)
        };
        while span.len() > 1 && leads(span.start) {
            span.start += 1;
        }
        span
    }

    /// The text under which a span is compared.
    #[inline(never)]
    pub(super) fn key_of(&mut self, span: Span) -> Result<Value, Fault> {
        self.fuel.spend(span.len() as usize)?;
        match self.document.tokens[span.range()] {
            [token] if token.is(shape::WORD) => {
                let key = self.vocabulary.key(token.word);
                Ok(self.vocabulary.word(key).synonym.into())
            }
            _ => self.key_of_words(span),
        }
    }

    #[inline(never)]
    fn key_of_words(&mut self, span: Span) -> Result<Value, Fault> {
        let span = self.trimmed(span);
        let key = match &self.document.tokens[span.range()] {
            [token] => self.vocabulary.key(token.word),
            tokens => {
                tokens
                    .iter()
                    .for_each(|token| _ = self.vocabulary.key(token.word));
                let key = self.vocabulary.compose(|vocabulary, key| {
                    key.extend(
                        tokens
                            .iter()
                            .map(|token| vocabulary.text(vocabulary.word(token.word).key)),
                    );
                });
                self.fuel
                    .spend(self.vocabulary.word(key).letters.len() as usize)?;
                key
            }
        };
        Ok(self.vocabulary.word(key).synonym.into())
    }

    fn keys_of(&mut self, spans: Value) -> Result<Value, Fault> {
        self.cells.clear();
        for index in 0..self.lists.get(spans).len() {
            let key = self.key_of(Span::unpack(self.lists.get(spans)[index]))?;
            self.cells.push(key);
        }
        self.intern_cells()
    }

    fn join(&mut self, first: Value, second: Value) -> Result<Value, Fault> {
        let parts = [first as WordId, second as WordId];
        self.fuel.spend(
            parts
                .iter()
                .map(|&part| self.vocabulary.word(part).letters.len() as usize)
                .sum(),
        )?;
        let key = self.vocabulary.join(parts);
        Ok(self.vocabulary.word(key).synonym.into())
    }

    /// The distinct stems of a span's words, stopwords left out. The parts of a compound count apart.
    pub(super) fn stems(&mut self, span: Span) -> Result<Value, Fault> {
        let Self {
            document,
            vocabulary,
            cells,
            fuel,
            ..
        } = self;
        cells.clear();
        for token in document.tokens[span.range()]
            .iter()
            .filter(|token| token.is(shape::WORD))
        {
            let (is_simple, mut next) = (vocabulary.key(token.word) == token.word, Some(0));
            while let Some(from) = next.take() {
                fuel.spend(1 + cells.len() / 8)?;
                let word = match is_simple {
                    true => token.word,
                    false => vocabulary.compose(|vocabulary, key| {
                        let rest = &vocabulary.text(token.word)[from..];
                        let end = rest.bytes().position(|byte| matches!(byte, b'-' | b'_'));
                        next = end.map(|end| from + end + 1);
                        write_key(&rest[..end.unwrap_or(rest.len())], key);
                    }),
                };
                let entry = vocabulary.word(word);
                if entry.traits & traits::STOPWORD == 0 {
                    let stem = vocabulary.stem(entry.synonym).into();
                    if !cells.contains(&stem) {
                        cells.push(stem);
                    }
                }
            }
        }
        self.intern_cells()
    }

    fn combine(&mut self, function: Function, first: Value, second: Value) -> Result<Value, Fault> {
        let (first, second) = (self.lists.get(first), self.lists.get(second));
        self.fuel.spend(first.len() * second.len() / 8)?;
        self.cells.clear();
        match function {
            Function::Append => self.cells.extend(first.iter().chain(second)),
            Function::Union => self.cells.extend(
                first
                    .iter()
                    .chain(second.iter().filter(|item| !first.contains(item))),
            ),
            _ => self.cells.extend(
                first
                    .iter()
                    .filter(|item| second.contains(item) == (function == Function::Common)),
            ),
        }
        self.intern_cells()
    }
}
