//! Packs an item's sentences into frames, and says which words and phrases stand where.

use crate::engine::tables::{ClassId, Lexicon, traits};
use crate::engine::text::{Document, Token};
use crate::engine::value::Span;

/// The positions of a narrow frame. The last bit of a column stays free, to say that it is not yet worked out.
pub const POSITIONS: u32 = 63;

/// Whole sentences. Each has one position more than it has tokens.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub sentences: Span,
    pub tokens: Span,
}

impl Extent {
    /// Then it is one sentence.
    #[inline]
    pub fn is_long(self) -> bool {
        self.tokens.len() >= POSITIONS
    }
}

#[derive(Default)]
pub struct Layout {
    pub frames: Vec<Extent>,
    of_sentences: Vec<u32>,
}

impl Layout {
    pub fn pack(&mut self, document: &Document) {
        self.frames.clear();
        self.of_sentences.clear();
        for (number, &tokens) in (0..).zip(&document.sentences) {
            match self.frames.last_mut() {
                Some(open) if open.tokens.len() + open.sentences.len() + tokens.len() < POSITIONS => {
                    (open.tokens.end, open.sentences.end) = (tokens.end, number + 1);
                }
                _ => self.frames.push(Extent { sentences: Span::new(number, number + 1), tokens }),
            }
            self.of_sentences.push(self.frames.len() as u32 - 1);
        }
    }

    #[inline]
    pub fn frame_of(&self, sentence: u32) -> u32 {
        self.of_sentences[sentence as usize]
    }
}

/// Visits the classes of the word and of the phrases that the rest of a sentence starts with.
#[inline]
pub fn each_class(rest: &[Token], lexicon: &Lexicon, mut visit: impl FnMut(ClassId)) {
    visit(rest[0].class);
    if rest[0].has(traits::STARTS_PHRASE) {
        let mut prefix = rest[0].word;
        for token in rest[1..].iter().take_while(|token| token.has(traits::CONTINUES_PHRASE)) {
            let Some(&(longer, class)) = lexicon.phrases.get(&(prefix, token.word)) else { break };
            visit(class);
            prefix = longer;
        }
    }
}
