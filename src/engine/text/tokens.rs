//! Splits text into words and punctuation. It knows scripts and marks, and no language.

use super::plain::plain_token;
use super::{Token, Vocabulary, shape};
use crate::engine::limits::{self, Fault};
use crate::engine::tables::{Lexicon, traits};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Appends the form under which a token is looked up: lower-case, composed, and with plain quotes and dashes.
pub fn fold(token: &str, folded: &mut String) {
    if token.bytes().all(|byte| byte.is_ascii() && byte != b'`') {
        let from = folded.len();
        folded.push_str(token);
        return folded[from..].make_ascii_lowercase();
    }
    let plain = |c| match c {
        '‘' | '’' | 'ʼ' | '´' | '`' => '\'',
        '“' | '”' | '„' | '«' | '»' => '"',
        '‐' | '‑' | '–' | '—' => '-',
        _ => c,
    };
    folded.extend(
        token
            .chars()
            .filter(|&c| !is_invisible(c))
            .map(plain)
            .nfkc()
            .flat_map(char::to_lowercase),
    );
}

/// Marks that editors leave behind without showing them.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
    )
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_invisible(c)
}

/// Where the token that starts at `from` ends. Hyphens, underscores and apostrophes inside a word belong to it, and so
/// do the point and the colon inside a number.
#[inline]
fn token_end(text: &str, from: usize) -> usize {
    let bytes = text.as_bytes();
    let mut end = from;
    loop {
        while end < bytes.len() && bytes[end].is_ascii_alphanumeric() {
            end += 1;
        }
        if end > from && bytes.get(end) == Some(&b' ') {
            return end;
        }
        let mut rest = text[end..].chars();
        let Some(c) = rest.next() else { return end };
        let joins = match c {
            _ if c.is_alphanumeric() => true,
            _ if end == from => return from + c.len_utf8(),
            '-' | '‐' | '‑' | '_' | '\'' | '’' | '´' | '`' => {
                rest.next().is_some_and(char::is_alphanumeric)
            }
            '.' | ':' => {
                bytes[end - 1].is_ascii_digit() && rest.next().is_some_and(|c| c.is_ascii_digit())
            }
            _ => !c.is_ascii() && (is_combining_mark(c) || is_invisible(c)),
        };
        if !joins {
            return end;
        }
        end += c.len_utf8();
    }
}

/// The folded tokens of a phrase in a rule file, before contractions are split.
pub fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = text.trim_start_matches(is_blank);
    while !rest.is_empty() {
        // A leading apostrophe stays with its word, so that rules can name the ending of a contraction.
        let lead =
            usize::from(rest.starts_with('\'') && rest[1..].starts_with(char::is_alphabetic));
        let (word, after) = rest.split_at(token_end(rest, lead));
        let mut folded = String::new();
        fold(word, &mut folded);
        words.push(folded);
        rest = after.trim_start_matches(is_blank);
    }
    words
}

fn shape_of(first: char, token: &str) -> u8 {
    if first.is_alphabetic() {
        shape::WORD
            | if first.is_lowercase() {
                0
            } else {
                shape::CAPITAL
            }
    } else if first.is_numeric() {
        shape::WORD
            | if token.contains(char::is_alphabetic) {
                0
            } else {
                shape::NUMBER
            }
    } else {
        shape::PUNCTUATION
    }
}

/// Appends the tokens that lie in some bytes of `source`, which are followed by [`PADDING`](super::plain::PADDING).
/// Returns whether it met a quote mark.
pub(super) fn tokenise(
    source: &str,
    bytes: std::ops::Range<usize>,
    lexicon: &Lexicon,
    vocabulary: &mut Vocabulary,
    tokens: &mut Vec<Token>,
) -> Result<bool, Fault> {
    let mut layout = shape::LINE_START | shape::PARAGRAPH_START;
    let (mut from, mut quoted) = (bytes.start, false);
    while from < bytes.end {
        let is_full = tokens.len() >= limits::TOKENS;
        if !is_full && let Some(plain) = plain_token(&source.as_bytes()[from..]) {
            let to = from + plain.length;
            let word = vocabulary.plain_token(plain.signature, || &source[from..to]);
            let token = Token::new(word, vocabulary, from..to, layout | plain.shape);
            if !token.has(traits::MARKUP) {
                tokens.push(token);
                layout = 0;
            }
            from = to + usize::from(plain.blank_follows);
            continue;
        }
        let text = &source[..bytes.end];
        let first = text[from..].chars().next().expect("there is text left");
        if is_blank(first) {
            if first == '\n' || (first == '\r' && !text[from + 1..].starts_with('\n')) {
                layout |= if layout == 0 {
                    shape::LINE_START
                } else {
                    shape::PARAGRAPH_START
                };
            }
            from += first.len_utf8();
            continue;
        } else if is_full {
            return Err(Fault::Tokens);
        }
        let to = token_end(text, from);
        let spelled = &text[from..to];
        let word = vocabulary.token(spelled);
        let token = Token::new(
            word,
            vocabulary,
            from..to,
            layout | shape_of(first, spelled),
        );
        if token.has(traits::MARKUP) {
            from = to;
            continue;
        } else if vocabulary
            .text(word)
            .bytes()
            .any(|byte| matches!(byte, b'\'' | b'"'))
        {
            quoted |= token.is(shape::PUNCTUATION);
            split_contraction(token, spelled, lexicon, vocabulary, tokens);
        } else {
            tokens.push(token);
        }
        (layout, from) = (0, to + usize::from(text.as_bytes().get(to) == Some(&b' ')));
    }
    Ok(quoted)
}

fn split_contraction(
    token: Token,
    spelled: &str,
    lexicon: &Lexicon,
    vocabulary: &mut Vocabulary,
    tokens: &mut Vec<Token>,
) {
    let folded = vocabulary.text(token.word);
    let Some((ending, words)) = lexicon
        .contractions
        .iter()
        .find(|(ending, _)| folded.ends_with(ending))
    else {
        return tokens.push(token);
    };
    let cut = spelled
        .char_indices()
        .rev()
        .take(ending.chars().count())
        .last()
        .map_or(0, |(at, _)| at);
    let (bytes, mut shape) = (token.bytes(), token.shape);
    if cut > 0 {
        let word = vocabulary.token(&spelled[..cut]);
        tokens.push(Token::new(
            word,
            vocabulary,
            bytes.start..bytes.start + cut,
            shape,
        ));
        shape = shape::WORD;
    }
    for &word in words {
        tokens.push(Token::new(
            word,
            vocabulary,
            bytes.start + cut..bytes.end,
            shape,
        ));
        shape = shape::WORD;
    }
}
