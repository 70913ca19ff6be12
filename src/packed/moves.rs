//! Moves as rows spell them, such as `e2e4`, `e7e8q`, `N@f3` or `e2e4/179900`, and in two bytes.

use super::streams::{Input, Output, Streams};
use super::{Damaged, Result};

/// The squares are numbered as a FEN lists them, from a8 to h1.
pub(super) const SQUARES: u8 = 64;
/// These two are added to the byte of the target square.
const HAS_PROMOTION: u8 = 0x40;
const HAS_CLOCK: u8 = 0x80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Move {
    /// A square, or else the capital letter of a piece that is dropped.
    pub(super) source: u8,
    pub(super) target: u8,
    /// A small letter.
    pub(super) promotion: Option<u8>,
    /// Milliseconds.
    pub(super) clock: Option<i64>,
}

/// The last two clocks that were written, the older first. A clock is stored as its difference from the same side's last.
#[derive(Default)]
pub(super) struct RecentClocks([i64; 2]);

impl RecentClocks {
    fn push(&mut self, clock: i64) {
        self.0 = [self.0[1], clock];
    }
}

fn parse_square(file: u8, rank: u8) -> Option<u8> {
    (matches!(file, b'a'..=b'h') && matches!(rank, b'1'..=b'8')).then(|| (b'8' - rank) * 8 + (file - b'a'))
}

fn print_square(square: u8, text: &mut String) {
    text.push(char::from(b'a' + square % 8));
    text.push(char::from(b'8' - square / 8));
}

pub(super) fn parse(text: &str) -> Option<Vec<Move>> {
    let mut moves = Vec::with_capacity(text.len().div_ceil(5));
    for word in text.split_ascii_whitespace() {
        moves.push(Move::parse(word)?);
    }
    Some(moves)
}

pub(super) fn print(moves: &[Move]) -> String {
    let mut text = String::with_capacity(moves.iter().map(|played| played.clock.map_or(5, |_| 13)).sum());
    for played in moves {
        text.extend((!text.is_empty()).then_some(' '));
        played.print(&mut text);
    }
    text
}

impl Move {
    fn parse(word: &str) -> Option<Self> {
        let (uci, clock) = match word.bytes().position(|byte| byte == b'/') {
            Some(slash) => (&word[..slash], Some(word[slash + 1..].parse().ok()?)),
            None => (word, None),
        };
        let (squares, promotion) = uci.as_bytes().split_first_chunk::<4>()?;
        let source = match *squares {
            [piece @ b'A'..=b'Z', b'@', ..] => piece,
            [file, rank, _, _] => parse_square(file, rank)?,
        };
        Some(Self {
            source,
            target: parse_square(squares[2], squares[3])?,
            promotion: promotion.first().copied(),
            clock,
        })
    }

    fn print(self, text: &mut String) {
        if self.source < SQUARES {
            print_square(self.source, text);
        } else {
            text.extend([char::from(self.source), '@']);
        }
        print_square(self.target, text);
        text.extend(self.promotion.map(char::from));
        if let Some(clock) = self.clock {
            text.push('/');
            text.push_str(itoa::Buffer::new().format(clock));
        }
    }

    pub(super) const fn without_clock(self) -> Self {
        Self { clock: None, ..self }
    }

    pub(super) fn write(self, clocks: &mut RecentClocks, out: &mut Streams<Output>) {
        let marks = self.promotion.map_or(0, |_| HAS_PROMOTION) | self.clock.map_or(0, |_| HAS_CLOCK);
        out.squares.bytes(&[self.source, self.target | marks]);
        out.squares.bytes(self.promotion.as_slice());
        if let Some(clock) = self.clock {
            out.numbers.difference(clock.wrapping_sub(clocks.0[0]));
            clocks.push(clock);
        }
    }

    pub(super) fn read(clocks: &mut RecentClocks, input: &mut Streams<Input<'_>>) -> Result<Self> {
        let source = input.squares.byte()?;
        let marked_target = input.squares.byte()?;
        if source >= SQUARES && !source.is_ascii_uppercase() {
            return Err(Damaged);
        }
        let mut played = Self { source, target: marked_target % SQUARES, promotion: None, clock: None };
        if marked_target & HAS_PROMOTION != 0 {
            played.promotion = Some(input.squares.byte()?);
        }
        if marked_target & HAS_CLOCK != 0 {
            let clock = clocks.0[0].wrapping_add(input.numbers.difference()?);
            clocks.push(clock);
            played.clock = Some(clock);
        }
        Ok(played)
    }
}
