//! The board on a terminal.

use std::fmt::Write;

use crate::proto::{Color, Game};

/// Backgrounds of light and dark squares, of 256 colours: plain, then for the last move.
const SQUARES: [[u8; 2]; 2] = [[180, 137], [185, 143]];
const WHITE: u8 = 231;
const BLACK: u8 = 16;

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub(super) has_color: bool,
    pub(super) is_flipped: bool,
}

impl Style {
    pub(super) const fn legend(self) -> &'static str {
        if self.has_color {
            "The board shows the last move on yellow squares."
        } else {
            "The board shows Black in capitals, and the last move in brackets."
        }
    }

    pub(super) fn draw(self, game: &Game) -> String {
        let in_order = |line: usize| if self.is_flipped { 7 - line } else { line };
        let file = |column: usize| char::from(b'a' + column as u8);
        let mut text = String::new();
        for row in (0..8).map(in_order) {
            let cells = game.board.as_ref().and_then(|board| board.rows.get(row)).map_or(&[][..], String::as_bytes);
            let _ = write!(text, "{} ", 8 - row);
            for column in (0..8).map(in_order) {
                let square = format!("{}{}", file(column), 8 - row);
                let is_last = game.last_move.iter().any(|played| played.source == square || played.target == square);
                let letter = cells
                    .get(column)
                    .filter(|letter| letter.is_ascii_alphabetic())
                    .map_or('.', |letter| (*letter).into());
                text += &self.cell(letter, (row + column) % 2, is_last);
            }
            text += if self.has_color { "\x1b[0m\n" } else { "\n" };
        }
        (0..8).map(in_order).fold(text + " ", |text, column| format!("{text}  {}", file(column)))
    }

    fn cell(self, letter: char, shade: usize, is_last: bool) -> String {
        if !self.has_color {
            return if is_last { format!("[{letter}]") } else { format!(" {letter} ") };
        }
        // U+FE0E keeps the pawn from being drawn as an emoji.
        let glyphs = ["♟\u{fe0e}", "♞", "♝", "♜", "♛", "♚"];
        let glyph = "pnbrqk".find(letter.to_ascii_lowercase()).map_or(" ", |place| glyphs[place]);
        let ink = if letter.is_ascii_uppercase() { BLACK } else { WHITE };
        format!("\x1b[48;5;{};38;5;{ink}m {glyph} ", SQUARES[usize::from(is_last)][shade])
    }
}

/// How to draw the board, or `None` if standard output is not a terminal.
pub(super) fn style(side: Option<Color>) -> Option<Style> {
    let is_set = |name, unwanted: fn(&str) -> bool| {
        std::env::var_os(name).is_some_and(|value| unwanted(&value.to_string_lossy()))
    };
    let has_color = !is_set("NO_COLOR", |value| !value.is_empty()) && !is_set("TERM", |value| value == "dumb");
    std::io::IsTerminal::is_terminal(&std::io::stdout())
        .then_some(Style { has_color, is_flipped: side == Some(Color::Black) })
}
