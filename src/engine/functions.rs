//! The built-in functions and aggregates of the language.

use super::limits::Fault;
use super::matcher::Scene;
use super::tables::{Clock, Lexicon, WordId};
use super::text::{key_of, shape};
use super::value::{ONE, Span, Value, parse_number};
use super::work::Work;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    Join,
    List,
    Size,
    First,
    Last,
    Append,
    Union,
    Common,
    Without,
}

impl Function {
    /// Its result, or `None` where it has none, such as the token before the first.
    #[inline(always)]
    pub fn apply(self, arguments: &[Value], scene: Scene, work: &mut Work) -> Result<Option<Value>, Fault> {
        let span = |index: usize| Span::unpack(arguments[index]);
        let filled = || Some(span(0)).filter(|span| !span.is_empty());
        let token = |position: u32| Span::new(position, position + 1).pack();
        let count = |count: u32| Some(Value::from(count) * ONE);
        let checked = |number: Option<Value>| number.map(Some).ok_or(Fault::Arithmetic);
        let document = &work.document;
        Ok(match self {
            Self::Add => checked(arguments[0].checked_add(arguments[1]))?,
            Self::Subtract => checked(arguments[0].checked_sub(arguments[1]))?,
            Self::Multiply => checked(arguments[0].checked_mul(arguments[1]).map(|product| product / ONE))?,
            Self::Divide => checked(arguments[0].checked_mul(ONE).and_then(|scaled| scaled.checked_div(arguments[1])))?,
            Self::Least => Some(arguments[0].min(arguments[1])),
            Self::Greatest => Some(arguments[0].max(arguments[1])),
            Self::Story => Some(document.story.pack()),
            Self::Question => Some(document.question.pack()),
            Self::Start => count(span(0).start),
            Self::End => count(span(0).end),
            Self::Length => count(span(0).len()),
            Self::Time => count(scene.facts.time(span(0).start, Clock::Event)),
            Self::Polarity => {
                work.fuel.spend(span(0).len() as usize)?;
                Some(scene.facts.polarity(span(0)) as Value)
            }
            Self::FirstToken => filled().map(|span| token(span.start)),
            Self::LastToken => filled().map(|span| token(span.end - 1)),
            Self::Next => filled().filter(|span| span.end < document.part_at(span.end - 1).end).map(|s| token(s.end)),
            Self::Previous => filled()
                .filter(|span| span.start > document.part_at(span.start).start)
                .map(|span| token(span.start - 1)),
            Self::SentenceOf => filled().map(|span| document.sentence_at(span.start).pack()),
            Self::Cover => Some(Span::new(span(0).start.min(span(1).start), span(0).end.max(span(1).end)).pack()),
            Self::Between => (span(0).end <= span(1).start).then(|| Span::new(span(0).end, span(1).start).pack()),
            Self::Tokens => Some(work.list((span(0).start..span(0).end).map(token))?),
            Self::Number => Some(document.text(span(0))).filter(|text| text.len() < 32).and_then(parse_number),
            Self::Key => Some(work.key(span(0), scene.lexicon)?),
            Self::Keys => Some(work.keys(arguments[0], scene.lexicon)?),
            Self::Stem => Some(work.vocabulary.stem(arguments[0] as WordId).into()),
            Self::Stems => Some(work.stems(span(0), scene.lexicon)?),
            Self::Join => Some(work.join(arguments[0], arguments[1])?),
            Self::List => Some(work.list(arguments.iter().copied())?),
            Self::Size => count(work.lists.get(arguments[0]).len() as u32),
            Self::First => work.lists.get(arguments[0]).first().copied(),
            Self::Last => work.lists.get(arguments[0]).last().copied(),
            Self::Append | Self::Union | Self::Common | Self::Without => {
                Some(work.combine(self, arguments[0], arguments[1])?)
            }
        })
    }
}

impl Work {
    pub fn list(&mut self, items: impl Iterator<Item = Value>) -> Result<Value, Fault> {
        self.cells.clear();
        self.cells.extend(items);
        self.intern_cells()
    }

    fn intern_cells(&mut self) -> Result<Value, Fault> {
        self.fuel.spend(self.cells.len())?;
        Ok(self.lists.intern(&self.cells))
    }

    /// A span without the punctuation around it and the articles that lead it.
    pub fn trimmed(&self, mut span: Span, lexicon: &Lexicon) -> Span {
        let tokens = &self.document.tokens;
        while !span.is_empty() && !tokens[span.end as usize - 1].is(shape::WORD) {
            span.end -= 1;
        }
        let leads = |at: u32| {
            !tokens[at as usize].is(shape::WORD) || lexicon.holds(Lexicon::ARTICLES, tokens[at as usize].class)
        };
        while span.len() > 1 && leads(span.start) {
            span.start += 1;
        }
        span
    }

    /// The text under which a span is compared.
    pub fn key(&mut self, span: Span, lexicon: &Lexicon) -> Result<Value, Fault> {
        self.fuel.spend(span.len() as usize)?;
        let span = self.trimmed(span, lexicon);
        let key = match &self.document.tokens[span.range()] {
            [token] => self.vocabulary.key(token.word),
            tokens => {
                self.letters.clear();
                for token in tokens {
                    let key = self.vocabulary.key(token.word);
                    self.letters.push_str(self.vocabulary.text(key));
                }
                self.fuel.spend(self.letters.len())?;
                self.vocabulary.intern(&self.letters)
            }
        };
        Ok(self.vocabulary.synonym(key).into())
    }

    fn keys(&mut self, spans: Value, lexicon: &Lexicon) -> Result<Value, Fault> {
        self.cells.clear();
        for index in 0..self.lists.get(spans).len() {
            let key = self.key(Span::unpack(self.lists.get(spans)[index]), lexicon)?;
            self.cells.push(key);
        }
        self.intern_cells()
    }

    fn join(&mut self, first: Value, second: Value) -> Result<Value, Fault> {
        self.letters.clear();
        self.letters.extend([first, second].map(|text| self.vocabulary.text(text as WordId)));
        self.fuel.spend(self.letters.len())?;
        let key = self.vocabulary.intern(&self.letters);
        Ok(self.vocabulary.synonym(key).into())
    }

    /// The distinct stems of a span's words, stopwords left out. The parts of a compound count apart.
    fn stems(&mut self, span: Span, lexicon: &Lexicon) -> Result<Value, Fault> {
        let Self { document, vocabulary, cells, fuel, .. } = self;
        cells.clear();
        for token in document.tokens[span.range()].iter().filter(|token| token.is(shape::WORD)) {
            let key = vocabulary.key(token.word);
            let parts: Vec<String> = match key == token.word {
                true => Vec::new(),
                false => vocabulary.text(token.word).split(['-', '_']).map(key_of).collect(),
            };
            for part in 0..parts.len().max(1) {
                fuel.spend(1 + cells.len() / 8)?;
                let word = parts.get(part).map_or(key, |part| vocabulary.intern(part));
                if !lexicon.holds(Lexicon::STOPWORDS, vocabulary.class(word)) {
                    let stem = vocabulary.stem(vocabulary.synonym(word)).into();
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
            Function::Union => {
                self.cells.extend(first.iter().chain(second.iter().filter(|item| !first.contains(item))))
            }
            _ => self.cells.extend(first.iter().filter(|item| second.contains(item) == (function == Function::Common))),
        }
        self.intern_cells()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
    List,
}

impl Aggregate {
    /// Folds the distinct rows among `found`, which has `width` values a row. All but `Count` use the first column.
    pub fn apply(self, found: &[Value], width: usize, work: &mut Work) -> Result<Option<Value>, Fault> {
        let rows = found.chunks_exact(width);
        let mut seen = rustc_hash::FxHashSet::default();
        let mut distinct = rows.clone().filter(|row| found.len() == width || seen.insert(*row)).map(|row| row[0]);
        Ok(match self {
            Self::Min => rows.map(|row| row[0]).min(),
            Self::Max => rows.map(|row| row[0]).max(),
            Self::Count => Some(distinct.count() as Value * ONE),
            Self::Sum => Some(distinct.try_fold(0, Value::checked_add).ok_or(Fault::Arithmetic)?),
            Self::List => Some(work.list(distinct)?),
        })
    }
}
