//! Position keys, beside shakmaty's.

use std::collections::HashMap;

use chess_rules::engine::Ruleset;
use chess_rules::notation::{fen, parse_fen};
use shakmaty::zobrist::Zobrist64;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Position};

use crate::positions::{RULESETS, mixed_positions, played_positions};

#[test]
fn keys_are_polyglots() {
    for ruleset in [Ruleset::Standard, Ruleset::Chess960] {
        for (position, _) in played_positions(ruleset, 1).take(20_000) {
            let text = fen(&position);
            let theirs: Chess =
                text.parse::<shakmaty::fen::Fen>().unwrap().into_position(CastlingMode::Chess960).unwrap();
            assert_eq!(position.key(), theirs.zobrist_hash::<Zobrist64>(EnPassantMode::Legal).0, "{text}");
        }
    }
}

#[test]
fn a_key_stands_for_all_of_a_fen_but_its_counters() {
    for ruleset in RULESETS.into_iter().filter(|ruleset| *ruleset != Ruleset::Chess960) {
        let mut seen = HashMap::new();
        for position in mixed_positions(ruleset, 4000) {
            let text = fen(&position);
            let identity = text.rsplitn(3, ' ').last().unwrap().to_owned();
            assert_eq!(*seen.entry(position.key()).or_insert_with(|| identity.clone()), identity);
        }
    }
    let key = |ruleset, text: &str| parse_fen(ruleset, text).unwrap().key();
    let mut keys = ["Q3[] w", "Q~3[] w", "Q3[P] w", "Q3[PP] w", "Q3[p] w", "Q3[N] w"]
        .map(|rest| key(Ruleset::Crazyhouse, &format!("k7/8/8/8/8/8/8/3K{rest}")))
        .to_vec();
    keys.extend(
        ["2+3", "3+2", "1+3"].map(|left| key(Ruleset::ThreeCheck, &format!("k7/8/8/8/8/8/8/3KQ3 w - - {left} 0 1"))),
    );
    assert_eq!(keys[0], key(Ruleset::Standard, "k7/8/8/8/8/8/8/3KQ3 w"));
    assert!((1..keys.len()).all(|place| !keys[..place].contains(&keys[place])), "{keys:x?}");
}

/// Reads Lichess's `a.tsv` to `e.tsv`.
#[cfg(feature = "openings")]
#[test]
#[ignore = "needs OPENINGS_DIR"]
fn each_line_of_the_list_gets_its_name() {
    let folder = std::env::var("OPENINGS_DIR").expect("OPENINGS_DIR");
    let mut lines = 0;
    let mut others = Vec::new();
    for volume in 'a'..='e' {
        for line in std::fs::read_to_string(format!("{folder}/{volume}.tsv")).unwrap().lines().skip(1) {
            let [eco, name, moves] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let game = crate::pgn::read(moves.as_bytes()).remove(0);
            let found = chess_rules::openings::Opening::of_line(&game.initial.unwrap(), game.moves).unwrap();
            others.extend(((found.eco, found.name) != (eco, name)).then(|| format!("{line}: {found:?}")));
            lines += 1;
        }
    }
    println!("of {lines} lines, these have another name: {others:#?}");
    // The list is edited all the time, and ours is of one day.
    assert!(others.len() * 100 < lines);
}
