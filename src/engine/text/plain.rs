//! The short cut for most tokens: ASCII words and marks, read eight bytes at a time.

use super::shape;
use super::vocabulary::Signature;

/// Follows the text, so that a token at its end can be read like any other.
pub(super) const PADDING: &str = "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n";

const ONES: u64 = u64::MAX / 0xff;
const TOPS: u64 = ONES * 0x80;
const LOWER_CASE: u64 = ONES * 0x20;

pub(super) struct PlainToken {
    pub length: usize,
    pub signature: Signature,
    pub shape: u8,
    pub blank_follows: bool,
}

/// The top bit of each byte from `least` to `most`. It is only right up to the first byte that is not ASCII.
#[inline]
fn between(bytes: u64, least: u8, most: u8) -> u64 {
    let reaches = |bound: u8| bytes.wrapping_add(ONES * u64::from(0x80 - bound));
    reaches(least) & !reaches(most + 1) & !bytes & TOPS
}

/// How many letters and digits eight bytes start with, and those in lower case.
#[inline]
fn leading_word(bytes: &[u8]) -> (usize, u64) {
    let bytes = u64::from_le_bytes(*bytes.first_chunk().expect("there are eight bytes"));
    let others = !(between(bytes | LOWER_CASE, b'a', b'z') | between(bytes, b'0', b'9')) & TOPS;
    let before_others = ((others & others.wrapping_neg()) >> 7).wrapping_sub(1);
    (
        others.trailing_zeros() as usize / 8,
        (bytes | LOWER_CASE) & before_others,
    )
}

/// The token that the text starts with, unless it takes the general rules to tell.
#[inline]
pub(super) fn plain_token(text: &[u8]) -> Option<PlainToken> {
    let bytes: &[u8; PADDING.len()] = text.first_chunk()?;
    let (length, low, high) = match leading_word(bytes) {
        (0, _) => {
            let signature = Signature::short(bytes[0].into(), 0, 1);
            let mark = PlainToken {
                length: 1,
                signature,
                shape: shape::PUNCTUATION,
                blank_follows: bytes[1] == b' ',
            };
            return matches!(bytes[0], b'.' | b',' | b'?' | b'!' | b':' | b';').then_some(mark);
        }
        (8, low) => {
            let (more, high) = leading_word(&bytes[8..]);
            (more < 8).then_some((8 + more, low, high))?
        }
        (length, low) => (length, low, 0),
    };
    let ends = match bytes[length] {
        b' ' | b',' | b'\n' | b'?' => true,
        b'.' | b':' => !bytes[length + 1].is_ascii_digit(),
        _ => false,
    };
    let shape = match bytes[0] {
        b'a'.. => shape::WORD,
        b'A'.. => shape::WORD | shape::CAPITAL,
        _ if bytes[..length].iter().all(u8::is_ascii_digit) => shape::WORD | shape::NUMBER,
        _ => shape::WORD,
    };
    let signature = Signature::short(low, high, length);
    ends.then_some(PlainToken {
        length,
        signature,
        shape,
        blank_follows: bytes[length] == b' ',
    })
}
