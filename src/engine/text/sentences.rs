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
                None if token.word == double || (token.word == single && !follows_closely) => open = Some(at),
                Some(start) if token.word == self.tokens[start].word && (token.word == double || follows_closely) => {
                    self.quotes.push(Span::new(start as u32, at as u32 + 1));
                    for mark in [start, at] {
                        let written = self.tokens[mark];
                        self.tokens[mark] = Token::new(double, vocabulary, written.bytes(), written.shape);
                    }
                    open = None;
                }
                _ => {}
            }
        }
    }

    pub(super) fn split_sentences(&mut self, part: Span, first_quote: usize) {
        let (mut sentence_start, mut paragraph_start) = (part.start, part.start);
        let mut quote = first_quote;
        // Whether the sentence has had its full stop, which closing marks may still follow.
        let mut stopped = false;
        for at in part.start..part.end {
            self.tokens[at as usize].sentence = self.sentences.len() as u32;
            let token = self.tokens[at as usize];
            let next = (at + 1 < part.end).then(|| self.tokens[at as usize + 1]);
            if token.is(shape::PUNCTUATION) {
                stopped = self.is_stop(at) || (stopped && !self.spelling(token).starts_with([',', ';', ':']));
            } else if next.is_some_and(|next| !next.is(shape::LINE_START)) {
                stopped = false;
                continue;
            } else {
                stopped = false;
            }
            quote += self.quotes[quote..].iter().take_while(|quote| quote.end <= at).count();
            let quote_end = self.quotes.get(quote).map_or(0, |quote| quote.end);
            let ends_paragraph = next.is_none_or(|next| next.is(shape::PARAGRAPH_START));
            let ends_sentence = next.is_some_and(|next| {
                let lower_case = next.is(shape::WORD) && self.spelling(next).starts_with(char::is_lowercase);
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
                self.sentences.push(Span::new(sentence_start, at + 1));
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
