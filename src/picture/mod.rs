//! A position as SVG.

mod description;
mod pieces;

use std::fmt::{Display, Formatter, Result};

use crate::engine::{Color, Move, Piece, Position, Role, Ruleset, Square};

#[cfg(feature = "server")]
pub(crate) use pieces::PieceSheet;

const SQUARE: i32 = 100;
const BOARD: i32 = 8 * SQUARE;
/// The frame, which has the coordinates.
const MARGIN: i32 = 36;
const POCKET_HEIGHT: i32 = 76;
const PIXELS: i32 = 436;
const FRAME: &str = "#4a4038";
const LIGHT: &str = "#f0e3c9";
const DARK: &str = "#b38d66";
const ANNOTATION: &str = "#15693a";

/// Its `Display` is an SVG document that refers to nothing outside itself.
///
/// ```
/// use chess_rules::engine::{Position, Ruleset, Square};
/// use chess_rules::picture::Picture;
///
/// let mut picture = Picture::new(Position::initial(Ruleset::Standard));
/// picture.arrows.extend(Square::from_name("g1").zip(Square::from_name("f3")));
/// assert!(picture.to_string().contains("Arrows: g1 to f3."));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Picture {
    /// What is shown.
    pub position: Position,
    /// The move that led to it.
    pub last_move: Option<Move>,
    /// Whether Black is at the bottom.
    pub flipped: bool,
    /// Squares to circle.
    pub marks: Vec<Square>,
    /// Arrows, each from its first square to its second. One whose squares are equal is drawn as a mark.
    pub arrows: Vec<(Square, Square)>,
}

impl Picture {
    /// From White's side, with nothing marked.
    pub const fn new(position: Position) -> Self {
        Self { position, last_move: None, flipped: false, marks: Vec::new(), arrows: Vec::new() }
    }

    fn last_squares(&self) -> Option<(Square, Square)> {
        self.last_move.map(|played| (played.source(), played.target(self.position.ruleset())))
    }

    /// The column of a file or, from the bottom, the row of a rank.
    fn place(&self, line: u8) -> i32 {
        SQUARE * if self.flipped { 7 - i32::from(line) } else { i32::from(line) }
    }

    fn corner(&self, square: Square) -> (i32, i32) {
        (self.place(square.file()), BOARD - SQUARE - self.place(square.rank()))
    }

    fn centre(&self, square: Square) -> (i32, i32) {
        let (x, y) = self.corner(square);
        (x + SQUARE / 2, y + SQUARE / 2)
    }

    fn draw_board(&self, out: &mut Formatter<'_>) -> Result {
        write!(out, r#"<rect width="{BOARD}" height="{BOARD}" fill="{LIGHT}"/><path fill="{DARK}" d=""#)?;
        for (column, row) in (0..64).map(|cell| (cell % 8, cell / 8)).filter(|(column, row)| (column + row) % 2 == 1) {
            write!(out, "M{} {}h{SQUARE}v{SQUARE}h-{SQUARE}z", column * SQUARE, row * SQUARE)?;
        }
        out.write_str(r#""/>"#)?;
        for line in 0..8 {
            let along = self.place(line) + SQUARE / 2;
            let file = char::from(b'a' + line);
            let rank = line + 1;
            write!(out, r#"<text x="{along}" y="{}">{file}</text>"#, BOARD + 25)?;
            write!(out, r#"<text x="{}" y="{}">{rank}</text>"#, -MARGIN / 2, BOARD - along + 8)?;
        }
        Ok(())
    }

    fn draw_pieces(&self, out: &mut Formatter<'_>) -> Result {
        let board = self.position.board();
        let last = self.last_squares();
        for square in last.into_iter().flat_map(|(from, to)| [from].into_iter().chain((from != to).then_some(to))) {
            let (x, y) = self.corner(square);
            write!(
                out,
                r##"<rect x="{x}" y="{y}" width="{SQUARE}" height="{SQUARE}" fill="#e3d23c" opacity=".55"/>"##
            )?;
        }
        for king in board.pieces(self.position.turn(), Role::King).filter(|_| self.position.checkers().is_any()) {
            let (x, y) = self.centre(king);
            // The glow is drawn as rings, because a gradient would need a reference to another element.
            for radius in [50, 46, 42, 38] {
                write!(out, r##"<circle cx="{x}" cy="{y}" r="{radius}" fill="#e0241b" opacity=".33"/>"##)?;
            }
        }
        for (square, piece) in board.occupied().filter_map(|square| Some((square, board.piece_at(square)?))) {
            pieces::draw(out, piece, self.corner(square), 1.0)?;
        }
        Ok(())
    }

    fn draw_pocket(&self, out: &mut Formatter<'_>, color: Color) -> Result {
        let y = if (color == Color::White) == self.flipped { -POCKET_HEIGHT - MARGIN / 2 } else { BOARD + MARGIN };
        write!(out, r#"<rect y="{y}" width="{BOARD}" height="{}" rx="6" fill="{DARK}"/>"#, POCKET_HEIGHT - 8)?;
        let held = Role::ALL.into_iter().map(|role| (role, self.position.in_pocket(color, role)));
        for (place, (role, count)) in (0..).zip(held.filter(|(_, count)| *count > 0)) {
            pieces::draw(out, Piece { color, role }, (place * SQUARE + 4, y), 0.7)?;
            write!(out, r##"<text x="{}" y="{}" fill="#1d1a17">{count}</text>"##, place * SQUARE + 78, y + 58)?;
        }
        Ok(())
    }

    fn draw_arrow(&self, out: &mut Formatter<'_>, from: Square, to: Square) -> Result {
        let (x, y) = self.centre(from);
        let (to_x, to_y) = self.centre(to);
        if from == to {
            let ring = r#"r="45" fill="none" stroke-width="7" opacity=".8""#;
            return write!(out, r#"<circle cx="{x}" cy="{y}" {ring} stroke="{ANNOTATION}"/>"#);
        }
        let across = f64::from(to_x - x);
        let down = f64::from(to_y - y);
        let degrees = down.atan2(across).to_degrees();
        let shaft = across.hypot(down) - 48.0;
        write!(
            out,
            r#"<path transform="translate({x} {y}) rotate({degrees:.1})" d="M24-8H{shaft:.0}v-16l40 24l-40 24v-16H24z" fill="{ANNOTATION}" opacity=".8"/>"#
        )
    }
}

impl Display for Picture {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let has_pockets = self.position.ruleset() == Ruleset::Crazyhouse;
        let width = BOARD + 2 * MARGIN;
        let above = MARGIN + if has_pockets { POCKET_HEIGHT } else { 0 };
        let height = BOARD + 2 * above;
        write!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{PIXELS}" height="{}" viewBox="-{MARGIN} -{above} {width} {height}" role="img">"#,
            PIXELS * height / width
        )?;
        write!(out, "<title>Chess position</title><desc>{}</desc>", description::describe(self))?;
        write!(out, r#"<rect x="-{MARGIN}" y="-{above}" width="{width}" height="{height}" rx="10" fill="{FRAME}"/>"#)?;
        write!(
            out,
            r#"<g aria-hidden="true" fill="{LIGHT}" font-family="sans-serif" font-size="23" text-anchor="middle" stroke-linejoin="round" stroke-linecap="round">"#
        )?;
        self.draw_board(out)?;
        self.draw_pieces(out)?;
        Color::BOTH.into_iter().filter(|_| has_pockets).try_for_each(|color| self.draw_pocket(out, color))?;
        let marks = self.marks.iter().map(|square| (*square, *square));
        marks.chain(self.arrows.iter().copied()).try_for_each(|(from, to)| self.draw_arrow(out, from, to))?;
        out.write_str("</g></svg>\n")
    }
}
