//! An item's text as tokens, sentences, paragraphs and quotes.

mod plain;
mod sentences;
mod tokens;
mod vocabulary;

pub use tokens::{fold, split_words};
pub use vocabulary::{Vocabulary, key_of, stemmer_named, write_key};

use super::limits::{self, Fault};
use super::tables::{ClassId, Lexicon, Parts, WordId};
use super::value::Span;

/// What a token looks like, as bits.
pub mod shape {
    /// Letters or digits, as opposed to punctuation.
    pub const WORD: u8 = 1;
    /// Starts with a letter that is not lower-case, so names in scripts without case have it too.
    pub const CAPITAL: u8 = 2;
    pub const NUMBER: u8 = 4;
    pub const PUNCTUATION: u8 = 8;
    pub const LINE_START: u8 = 16;
    pub const PARAGRAPH_START: u8 = 32;
    pub const SENTENCE_START: u8 = 64;
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub word: WordId,
    pub class: ClassId,
    /// Byte offsets into [`Document::source`].
    pub from: u32,
    pub to: u32,
    /// Its number in [`Document::sentences`].
    pub sentence: u32,
    pub shape: u8,
    /// The [traits](super::tables::traits) of its word.
    pub traits: u8,
}

impl Token {
    #[inline]
    fn new(
        word: WordId,
        vocabulary: &Vocabulary,
        bytes: std::ops::Range<usize>,
        shape: u8,
    ) -> Self {
        let (entry, from, to) = (vocabulary.word(word), bytes.start as u32, bytes.end as u32);
        Self {
            word,
            class: entry.class,
            from,
            to,
            sentence: 0,
            shape,
            traits: entry.traits,
        }
    }

    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.from as usize..self.to as usize
    }

    #[inline]
    pub fn has(&self, traits: u8) -> bool {
        self.traits & traits != 0
    }

    #[inline]
    pub fn is(&self, shape: u8) -> bool {
        self.shape & shape != 0
    }
}

/// The story, the question and the options, one after the other.
#[derive(Default)]
pub struct Document {
    pub source: String,
    pub tokens: Vec<Token>,
    pub sentences: Vec<Span>,
    pub paragraphs: Vec<Span>,
    pub quotes: Vec<Span>,
    pub story: Span,
    pub question: Span,
    /// Sorted by their text, so that no rule can depend on the order in which they came.
    pub options: Vec<Span>,
    /// For each of `options`, its place in the item.
    pub option_places: Vec<usize>,
}

impl Document {
    pub(super) fn read(
        &mut self,
        (story, question, options): (&str, &str, &[String]),
        lexicon: &Lexicon,
        vocabulary: &mut Vocabulary,
    ) -> Result<(), Fault> {
        self.source.clear();
        self.tokens.clear();
        self.sentences.clear();
        self.paragraphs.clear();
        self.quotes.clear();
        self.options.clear();
        self.option_places.clear();
        if options.len() > limits::OPTIONS {
            return Err(Fault::Options);
        }
        if story.len() + question.len() + options.iter().map(String::len).sum::<usize>()
            > limits::ITEM_BYTES
        {
            return Err(Fault::Bytes);
        }
        self.story = self.append(story, lexicon, vocabulary)?;
        self.question = self.append(question, lexicon, vocabulary)?;
        self.option_places.extend(0..options.len());
        self.option_places
            .sort_unstable_by_key(|&place| &options[place]);
        for rank in 0..options.len() {
            let span = self.append(&options[self.option_places[rank]], lexicon, vocabulary)?;
            self.options.push(span);
        }
        Ok(())
    }

    fn append(
        &mut self,
        text: &str,
        lexicon: &Lexicon,
        vocabulary: &mut Vocabulary,
    ) -> Result<Span, Fault> {
        let (first, offset) = (self.tokens.len(), self.source.len());
        self.source.push_str(text);
        let end = self.source.len();
        self.source.push_str(plain::PADDING);
        let quoted = tokens::tokenise(
            &self.source,
            offset..end,
            lexicon,
            vocabulary,
            &mut self.tokens,
        )?;
        // One line break stays between the parts.
        self.source.truncate(end + 1);
        let part = Span::new(first as u32, self.tokens.len() as u32);
        let first_quote = self.quotes.len();
        if quoted {
            self.pair_quotes(part, vocabulary);
        }
        self.split_sentences(part, first_quote);
        Ok(part)
    }

    /// The text of a span as the item spells it.
    pub fn text(&self, span: Span) -> &str {
        &self.source[self.bytes(span)]
    }

    /// Where a span lies in `source`, which starts with the story.
    pub fn bytes(&self, span: Span) -> std::ops::Range<usize> {
        match &self.tokens[span.range()] {
            [] => 0..0,
            tokens => tokens[0].from as usize..tokens[tokens.len() - 1].to as usize,
        }
    }

    /// The sentence that holds a token.
    #[inline]
    pub fn sentence_at(&self, position: u32) -> Span {
        self.sentences[self.tokens[position as usize].sentence as usize]
    }

    /// The story, the question or the option that holds a token.
    #[inline]
    pub fn part_at(&self, position: u32) -> Span {
        if position < self.story.end {
            self.story
        } else if position < self.question.end {
            self.question
        } else {
            self.options[self
                .options
                .partition_point(|option| option.end <= position)]
        }
    }

    /// The stretches of tokens that belong to the given parts.
    pub fn stretches(&self, parts: Parts) -> impl Iterator<Item = Span> + use<> {
        let options = Span::new(self.question.end, self.tokens.len() as u32);
        [
            (parts.story, self.story),
            (parts.question, self.question),
            (parts.options, options),
        ]
        .into_iter()
        .filter_map(|(wanted, span)| wanted.then_some(span))
    }
}
