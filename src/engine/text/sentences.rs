//! Finds quotes, sentences and paragraphs among the tokens.

use super::{Document, Token, Vocabulary, shape};
use crate::engine::tables::traits;
use crate::engine::value::Span;

impl Document {
    /// Pairs quote marks within a paragraph. Single marks that pair up become double ones, so rules name only those.
    pub(super) fn pair_quotes(&mut self, part: Span, vocabulary: &mut Vocabulary) {
        let (double, single) = (vocabulary.token("\""), vocabulary.token("'"));
        let mut open: Option<usize> = None;
        for at in part.range() {
            let token = self.tokens[at];
            if token.is(shape::PARAGRAPH_START) {
                open = None;
            }
            let follows_closely = at > part.start as usize && self.tokens[at - 1].to == token.from;
            match open {
                None if token.word == double || (token.word == single && !follows_closely) => {
                    open = Some(at)
                }
                Some(start)
                    if token.word == self.tokens[start].word
                        && (token.word == double || follows_closely) =>
                {
                    self.quotes.push(Span::new(start as u32, at as u32 + 1));
                    for mark in [start, at] {
                        let written = self.tokens[mark];
                        self.tokens[mark] =
                            Token::new(double, vocabulary, written.bytes(), written.shape);
                    }
                    open = None;
                }
                _ => {}
            }
        }
    }

    /// The part is the last so far.
    pub(super) fn split_sentences(&mut self, part: Span, first_quote: usize) {
        let (mut sentence_start, mut paragraph_start) = (part.start, part.start);
        let mut quote = first_quote;
        // Whether the sentence has had its full stop, which closing marks may still follow.
        let mut stopped = false;
        let mut unseen = part.start;
        // Only a mark or the end of a line can end a sentence.
        let may_end =
            |pair: &[Token]| pair[0].is(shape::PUNCTUATION) | pair[1].is(shape::LINE_START);
        while unseen < part.end {
            let words = self.tokens[unseen as usize..]
                .windows(2)
                .position(may_end)
                .map_or(part.end - 1 - unseen, |words| words as u32);
            let at = unseen + words;
            let (token, next) = (
                self.tokens[at as usize],
                self.tokens.get(at as usize + 1).copied(),
            );
            stopped = token.is(shape::PUNCTUATION)
                && (self.is_stop(at)
                    || (stopped
                        && words == 0
                        && !self.spelling(token).starts_with([',', ';', ':'])));
            unseen = at + 1;
            quote += self.quotes[quote..]
                .iter()
                .take_while(|quote| quote.end <= at)
                .count();
            let quote_end = self.quotes.get(quote).map_or(0, |quote| quote.end);
            let ends_paragraph = next.is_none_or(|next| next.is(shape::PARAGRAPH_START));
            let ends_sentence = next.is_some_and(|next| {
                let lower_case =
                    next.is(shape::WORD) && self.spelling(next).starts_with(char::is_lowercase);
                if !stopped {
                    // A line break ends a sentence, unless the text was only wrapped.
                    next.is(shape::LINE_START) && !lower_case && !token.has(traits::UNFINISHED)
                } else if next.is(shape::PUNCTUATION) {
                    quote_end != at + 2 && next.from > token.to
                } else {
                    !(lower_case && quote_end == at + 1)
                }
            });
            if ends_sentence || ends_paragraph {
                self.tokens[sentence_start as usize].shape |= shape::SENTENCE_START;
                let (sentence, number) = (
                    Span::new(sentence_start, at + 1),
                    self.sentences.len() as u32,
                );
                self.tokens[sentence.range()]
                    .iter_mut()
                    .for_each(|token| token.sentence = number);
                self.sentences.push(sentence);
                (sentence_start, stopped) = (at + 1, false);
            }
            if ends_paragraph {
                self.paragraphs.push(Span::new(paragraph_start, at + 1));
                paragraph_start = at + 1;
            }
        }
    }

    fn is_stop(&self, at: u32) -> bool {
        match self.spelling(self.tokens[at as usize]) {
            "." => at == 0 || !self.tokens[at as usize - 1].has(traits::ABBREVIATION),
            mark => matches!(mark, "!" | "?" | "…" | "。" | "！" | "？"),
        }
    }

    fn spelling(&self, token: Token) -> &str {
        &self.source[token.bytes()]
    }
}
