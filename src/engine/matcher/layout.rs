//! Packs an item's sentences into frames.

use crate::engine::text::Document;
use crate::engine::value::Span;

/// The positions of a narrow frame. The last bit of a column stays free, to say that it is not yet worked out.
const POSITIONS: u32 = 63;

/// Whole sentences. Each has one position more than it has tokens.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub sentences: Span,
    pub tokens: Span,
}

/// Where a sentence lies.
#[derive(Clone, Copy)]
pub struct Seat {
    pub frame: u32,
    /// The token that would have the frame's first position, if the sentences before took no extra ones.
    origin: u32,
    /// The token after it.
    pub end: u32,
    /// Then it has a frame to itself, which cannot be narrow.
    pub is_long: bool,
}

impl Seat {
    /// In a narrow frame, the position before one of its tokens or at its end.
    #[inline]
    pub fn position(self, token: u32) -> u32 {
        token.wrapping_sub(self.origin)
    }
}

#[derive(Default)]
pub struct Layout {
    pub frames: Vec<Extent>,
    seats: Vec<Seat>,
}

impl Layout {
    pub fn pack(&mut self, document: &Document) {
        self.frames.clear();
        self.seats.clear();
        for (number, &tokens) in (0..).zip(&document.sentences) {
            let mut position = 0;
            match self.frames.last_mut() {
                Some(open)
                    if open.tokens.len() + open.sentences.len() + tokens.len() < POSITIONS =>
                {
                    position = open.tokens.len() + open.sentences.len();
                    (open.tokens.end, open.sentences.end) = (tokens.end, number + 1);
                }
                _ => self.frames.push(Extent {
                    sentences: Span::new(number, number + 1),
                    tokens,
                }),
            }
            let (frame, origin) = (
                self.frames.len() as u32 - 1,
                tokens.start.wrapping_sub(position),
            );
            self.seats.push(Seat {
                frame,
                origin,
                end: tokens.end,
                is_long: tokens.len() >= POSITIONS,
            });
        }
    }

    /// That of a token's sentence.
    #[inline]
    pub fn seat_at(&self, token: u32, document: &Document) -> Seat {
        self.seats[document.tokens[token as usize].sentence as usize]
    }
}
