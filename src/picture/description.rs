//! A picture in words, for screen readers.

use super::Picture;
use crate::engine::{Color, Role, Square};

fn listed(title: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().collect();
    if items.is_empty() { String::new() } else { format!(" {title}: {}.", items.join(", ")) }
}

pub(super) fn describe(picture: &Picture) -> String {
    let position = &picture.position;
    let check = if position.checkers().is_any() { ", in check" } else { "" };
    let mut words = format!("{} to move{check}.", position.turn());
    for color in Color::BOTH {
        let roles = || Role::ALL.into_iter().rev();
        let placed = |role| position.board().pieces(color, role).map(move |square| format!("{role} {square}"));
        words += &listed(&color.to_string(), roles().flat_map(placed));
        let held = |role| std::iter::repeat_n(format!("{role}"), position.in_pocket(color, role));
        words += &listed(&format!("{color}'s pocket"), roles().flat_map(held));
    }
    let way = |(from, to): (Square, Square)| if from == to { to.name() } else { format!("{from} to {to}") };
    words += &listed("Last move", picture.last_squares().map(way));
    words += &listed("Marked", picture.marks.iter().map(|square| square.name()));
    words + &listed("Arrows", picture.arrows.iter().copied().map(way))
}
