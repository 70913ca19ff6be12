//! Whether each side can still mate: in positions from seeded games, or in those of `HELPMATE_FILE`.

use chasolver::Winnability;
use chess_rules::engine::{Color, Helpmate, Position, Ruleset};
use chess_rules::notation::{fen, parse_fen};

use crate::Race;
use crate::positions::played_positions;

/// The file has a label before each FEN.
fn positions() -> Vec<Position> {
    let Ok(path) = std::env::var("HELPMATE_FILE") else {
        return played_positions(Ruleset::Standard, 1).step_by(13).take(1000).map(|(position, _)| position).collect();
    };
    let text = std::fs::read_to_string(path).unwrap();
    let labelled = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    labelled.map(|(_, text)| parse_fen(Ruleset::Standard, text).unwrap()).collect()
}

/// A hash of every answer, in order.
fn answers<P: 'static, C: Copy + 'static>(
    all: &'static [P],
    colors: [C; 2],
    ask: fn(&P, C) -> u64,
) -> Box<dyn Fn() -> u64> {
    Box::new(move || {
        let each = all.iter().flat_map(|position| colors.map(|color| ask(position, color)));
        each.fold(0, |hash: u64, answer| hash.wrapping_mul(31).wrapping_add(answer))
    })
}

pub fn races() -> [Race; 2] {
    let ours: &[Position] = positions().leak();
    let theirs: &[chess::Board] = ours.iter().map(|position| fen(position).parse().unwrap()).collect::<Vec<_>>().leak();
    let race = |name: &str, our_answer, their_answer| Race {
        name: name.to_owned(),
        items: 2 * ours.len() as u64,
        contenders: vec![
            ("chess-rules", answers(ours, Color::BOTH, our_answer)),
            ("chasolver", answers(theirs, chess::ALL_COLORS, their_answer)),
        ],
    };
    [
        race(
            "helpmate search",
            |position, winner| match position.find_helpmate(winner, 20_000) {
                Helpmate::Possible(_) => 1,
                Helpmate::Impossible => 2,
                Helpmate::Unknown => 3,
            },
            |board, winner| {
                chasolver::winnability(board, winner)
                    .map_or(3, |verdict| 1 + u64::from(verdict == Winnability::Unwinnable))
            },
        ),
        race(
            "fixed check",
            |position, winner| position.is_unwinnable_for(winner).into(),
            |board, winner| chasolver::is_unwinnable_fast(board, winner).into(),
        ),
    ]
}
