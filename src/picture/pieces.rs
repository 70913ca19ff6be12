//! The pieces, each drawn in a box of 100 by 100.

use std::fmt::{Formatter, Result};

use crate::engine::{Piece, Role};

const INK: &str = "#1d1a17";
const FOOT: &str = "M24 87h52v-5q0-7-8-7H32q-8 0-8 7z";

/// The outline, which is filled, and the lines that are drawn on it.
const fn shape(role: Role) -> (&'static str, &'static str) {
    match role {
        Role::Pawn => ("M43 43a12 12 0 1 1 14 0q7 2 7 8h-7q0 16 9 24H34q9-8 9-24h-7q0-6 7-8z", ""),
        Role::Knight => (
            "M31 75q1-14 16-28q-7 2-12 6l-6 6q-2 1-4 0l-7-5q-2-3 1-8l14-20l1-13l10 7q32 3 28 55z",
            "M37 33l2-2M24 50h.5M53 28q13 11 12 39",
        ),
        Role::Bishop => (
            "M47 21a5.5 5.5 0 1 1 6 0q15 13 15 25q0 9-9 13h5v7h-6q1 6 8 9H34q7-3 8-9h-6v-7h5q-9-4-9-13q0-12 15-25z",
            "M57 33l-8 13M43 59h14M44 66h12",
        ),
        Role::Rook => ("M27 19h10v8h8v-8h10v8h8v-8h10v17l-9 7l3 32H33l3-32l-9-7z", "M34 36h32M40 43h20"),
        Role::Queen => (
            "M31 75L17 37a5 5 0 1 1 3-1l14 17l-2-26a5 5 0 1 1 3-1l9 23l4.5-27a5 5 0 1 1 3 0L56 49l9-23a5 5 0 1 1 3 1\
             l-2 26l14-17a5 5 0 1 1 3 1L69 75z",
            "M33 66q17-6 34 0",
        ),
        Role::King => (
            "M31 75q-1-8-8-15q-11-13-1-22q10-7 20 1q0-7 5-9v-8h-6v-6h6v-6h6v6h6v6h-6v8q5 2 5 9q10-8 20-1q10 9-1 22\
             q-7 7-8 15z",
            "M43 43q3 8 7 15q4-7 7-15M33 66q17-6 34 0",
        ),
    }
}

pub(super) fn draw(out: &mut Formatter<'_>, piece: Piece, (x, y): (i32, i32), scale: f32) -> Result {
    let (outline, lines) = shape(piece.role);
    let (fill, line) = piece.color.pick(("#fffdf8", INK), ("#35302b", "#e9e2d6"));
    write!(
        out,
        r#"<g transform="translate({x} {y}) scale({scale})" stroke-width="3"><path d="{outline}{FOOT}" fill="{fill}" stroke="{INK}"/><path d="{lines}M34 75h32" fill="none" stroke="{line}"/></g>"#
    )
}

/// Its `Display` is an SVG document with every piece, each under an id such as `white-N`, for a page to refer to. Opened by
/// itself it shows a knight, and so serves as an icon.
#[cfg(feature = "server")]
pub(crate) struct PieceSheet;

#[cfg(feature = "server")]
impl std::fmt::Display for PieceSheet {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100"><defs>"#)?;
        for color in [crate::engine::Color::White, crate::engine::Color::Black] {
            for role in Role::ALL {
                let side = color.pick("white", "black");
                let letter = char::from(role.letter());
                write!(out, r#"<g id="{side}-{letter}" stroke-linejoin="round" stroke-linecap="round">"#)?;
                draw(out, Piece { color, role }, (0, 0), 1.0)?;
                out.write_str("</g>")?;
            }
        }
        out.write_str(r##"</defs><use href="#black-N"/></svg>"##)
    }
}
