use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::notation::pgn::{Reader, Report, annotations_of};

const MOVES: &str = "e4 e5 Nf3 Nc6 Bc4 Bc5 c3 Nf6 d4 exd4 cxd4 Bb4+ Nc3 Nxe4 O-O Bxc3 d5 Bf6 Re1 Ne7 Rxe4 d6 Bg5 Bxg5";
const CLOCKS: [&str; 4] = ["{ [%clk 0:03:00] }", "{[%clk 1:02:59.9]}", "{ [%clk 0:00:07] }\n", ""];
const ODDITIES: [&str; 18] = [
    "{ [%clk 0:01:00] }",
    "{[%clk 0:02:59.0]}",
    "{[%clk 0:02:59.25]}",
    "{[%clk 0:75:00]}",
    "{[%clk 1:29]}",
    "{[%clk\n0:01:29]}",
    "{ [%eval 0.2] [%clk 0:01:00] }",
    "{}",
    "{Good.}",
    "; [%clk 0:01:00]\n",
    "$1",
    "!?",
    "( a3 )",
    "()",
    "12.",
    "12...",
    "Ke9",
    "0-0\n\n",
];

fn game(rng: &mut StdRng) -> String {
    let mut words = vec!["[Event \"?\"]\n\n".to_owned()];
    let clocks = &CLOCKS[rng.random_range(0..CLOCKS.len())..];
    for (ply, san) in MOVES.split(' ').take(rng.random_range(0..25)).enumerate() {
        let dots = if ply % 2 == 0 { "." } else { "..." };
        words.extend(rng.random_bool(0.8).then(|| format!("{}{dots}", ply / 2 + 1)));
        words.push(san.to_owned());
        words.extend(clocks.choose(rng).filter(|clock| !clock.is_empty()).map(ToString::to_string));
    }
    words.push("*".to_owned());
    for _ in 0..rng.random_range(0..3) {
        words.insert(rng.random_range(0..=words.len()), ODDITIES.choose(rng).unwrap().to_string());
    }
    words.join(" ")
}

/// The report with its tree turned into what is stored of it.
fn stored(mut game: Report) -> String {
    let tree = game.tree.take().filter(|_| game.error.is_none());
    if let Some(tree) = &tree {
        game.clocks = tree.nodes().iter().filter(|node| node.is_main_line()).map(|node| node.clock()).collect();
    } else if game.error.is_some() {
        game.clocks.clear();
    }
    format!("{game:?} {:?}", tree.and_then(|tree| annotations_of(&tree, &game.clocks)))
}

#[test]
fn a_game_is_stored_alike_whether_its_tree_is_built_at_once_or_only_when_needed() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut without_tree = 0;
    for _ in 0..5000 {
        let text = game(&mut rng);
        let [eager, lazy] = [Reader::new().with_trees(), Reader::new().with_trees_if_annotated()].map(|mut reader| {
            reader.push(text.as_bytes());
            reader.finish();
            std::iter::from_fn(|| reader.next_game()).collect::<Vec<_>>()
        });
        without_tree += lazy.iter().filter(|game| game.tree.is_none()).count();
        let [eager, lazy] = [eager, lazy].map(|games| games.into_iter().map(stored).collect::<Vec<_>>());
        assert_eq!(lazy, eager, "{text}");
    }
    assert!((1500..3500).contains(&without_tree), "{without_tree}");
}
