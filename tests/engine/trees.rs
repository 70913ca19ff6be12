//! Games with their variations and annotations, in and out.

use chess_rules::engine::{Color, GameResult, Position};
use chess_rules::notation::pgn::{Node, Reader, Report, Tree, write_tree};
use chess_rules::notation::{fen, uci};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::pgn::read_with;
use crate::positions::RULESETS;
use crate::seeded_cases;

fn read(text: &str) -> Vec<Report> {
    read_with(Reader::new().with_trees(), [text.as_bytes()])
}

fn annotated(tree: &Tree, node: &Node) -> String {
    let braced = |text: &str| match text.split_whitespace().collect::<Vec<_>>().join(" ").replace('}', ")") {
        words if words.is_empty() => words,
        words => format!("{{{words}}}"),
    };
    let nags: String = node.nags.iter().map(|nag| format!("${nag}")).collect();
    format!("{}{}{nags}{}", braced(&node.comment_before), tree.san(node), braced(&node.comment))
}

/// What follows a node, whatever the order of the list.
fn nested(tree: &Tree, parent: usize) -> String {
    let children = (1..).zip(tree.nodes()).filter(|(_, node)| node.parent() == parent);
    children.map(|(number, node)| format!("({}{})", annotated(tree, node), nested(tree, number))).collect()
}

#[test]
fn each_annotation_finds_its_move() {
    for (text, expected) in [
        ("{a} {b} 1. e4 {c}{d} e5 *", "a b|0:e4{c d} 1:e5"),
        ("1. e4!? $14 e5?? 2. Nf3 ± *", "|0:e4$5$14 1:e5$4 2:Nf3$16"),
        ("1. e4 ({why} 1. d4 d5 (1... f5)) (1. c4) {of e4} $1 e5 *", "|0:e4$1{of e4} 0:{why}d4 2:d5 2:f5 0:c4 1:e5"),
        ("1. e4 (1. d4 -- 2. e4) e5 *", "|0:e4 0:d4 2:-- 3:e4 1:e5"),
        ("1. e4 (1. d4 Ke6 2. c4 {gone} (2. Nf3)) e5 *", "|0:e4 0:d4 1:e5"),
        ("1. e4 ; to the end\ne5 1-0 {resigned}", "|0:e4{to the end} 1:e5{resigned}"),
        ("1. e4 e5 2. Ke3 {lost} Nc6 *", "|0:e4 1:e5"),
    ] {
        let tree = read(text).remove(0).tree.unwrap();
        let nodes: Vec<_> =
            tree.nodes().iter().map(|node| format!("{}:{}", node.parent(), annotated(&tree, node))).collect();
        assert_eq!(format!("{}|{}", tree.comment, nodes.join(" ")), expected, "{text}");
    }
}

fn hostile_text() -> impl Strategy<Value = String> {
    let pieces = [
        "word",
        " ",
        "\n",
        "\n\n",
        "}",
        "{",
        ";",
        "%",
        "\"",
        "\\",
        "]",
        "[Event \"x\"]",
        "1. e4",
        "1-0",
        "(",
        ")",
        "é",
        "[%clk 0:01:02]",
        "[pgn]",
        "```",
        "<br />",
        "“",
        "a-very-long-word-that-takes-up-most-of-a-line-all-by-itself",
    ];
    prop_oneof![Just(String::new()), prop::collection::vec(select(pieces.to_vec()), 0..12).prop_map(|all| all.concat())]
}

proptest! {
    #![proptest_config(seeded_cases(1500))]

    #[test]
    fn reading_what_was_written_gives_the_same_tree(
        ruleset in select(RULESETS.to_vec()),
        (tag, comment) in (hostile_text(), hostile_text()),
        result in prop::option::of(select(vec![GameResult::Draw, GameResult::Win(Color::Black), GameResult::NoResult])),
        steps in prop::collection::vec(
            (0..4usize, any::<Index>(), hostile_text(), hostile_text(), prop::collection::btree_set(any::<u8>(), 0..3)),
            0..25,
        ),
    ) {
        let mut tree = Tree::new(Position::initial(ruleset));
        tree.comment = comment;
        for (back, choice, before, after, nags) in steps {
            let parent = tree.nodes().len().saturating_sub(back);
            let position = parent.checked_sub(1).map_or(tree.initial(), |place| tree.nodes()[place].position());
            let mut texts: Vec<_> = position.legal_moves().into_iter().map(|legal| uci(ruleset, legal)).collect();
            texts.push("0000".to_owned());
            let text = choice.get(&texts);
            match tree.add(parent, text) {
                Ok(node) => (node.comment_before, node.comment, node.nags) = (before, after, nags.into_iter().collect()),
                Err(error) => prop_assert_eq!(text, "0000", "{}", error),
            }
        }
        let written = write_tree([("White", tag.as_str())], &tree, result).unwrap();
        let games = read(&written.repeat(2));
        prop_assert_eq!(games.len(), 2, "{}", written);
        for game in games {
            prop_assert_eq!((&game.error, game.result), (&None, result), "{}", written);
            prop_assert_eq!(game.tags.get("White").unwrap(), tag.replace('\n', " "));
            let again = game.tree.unwrap();
            let words = |tree: &Tree| tree.comment.replace('}', ")").split_whitespace().collect::<Vec<_>>().join(" ");
            prop_assert_eq!((fen(again.initial()), words(&again)), (fen(tree.initial()), words(&tree)), "{}", written);
            prop_assert_eq!(nested(&again, 0), nested(&tree, 0), "{}", written);
            prop_assert_eq!(&write_tree(game.tags.iter(), &again, game.result).unwrap(), &written);
        }
    }
}

#[test]
fn a_clock_is_read_by_its_time_control_or_warned_of() {
    for (control, clocks, seconds, warnings) in [
        ("5400+30", "1:29 1:30 0:05", [Some(5340.0), Some(5400.0), Some(300.0)], 0),
        ("40/7200:3600", "119:30 59:30 0:05", [Some(7170.0), Some(3570.0), Some(5.0)], 0),
        ("5400+30", "1:30:00 59:30 1:29", [Some(5400.0), Some(3570.0), Some(89.0)], 0),
        ("180+2", "2:58 3:00 0:05", [Some(178.0), Some(180.0), Some(5.0)], 0),
        ("0+30", "0:30 0:28 0:31", [Some(30.0), Some(28.0), Some(31.0)], 0),
        ("?", "1:29 1:30 0:05", [Some(89.0), Some(90.0), Some(5.0)], 1),
        ("5400", "0:20 0:19 0:18", [Some(20.0), Some(19.0), Some(18.0)], 1),
        ("900+10", "0:15.08 0:14.41 0:00.09", [Some(908.0), Some(881.0), Some(9.0)], 0),
        ("5400+30", "1:30 1:29.50 0:00:09.25", [Some(5400.0), Some(5390.0), Some(9.25)], 0),
        ("180+2", "2:59.40 2:58.75 0:15.08", [Some(179.4), Some(178.75), Some(15.08)], 0),
        ("?", "0:15.08 0:14.41 0:00.09", [Some(15.08), Some(14.41), Some(0.09)], 1),
        ("?", "1:29,5 -0:00:02 1h29", [Some(89.5), Some(0.0), None], 1),
    ] {
        let moves = ["e4", "e5", "Nf3"].into_iter().zip(clocks.split(' '));
        let movetext: String = moves.map(|(san, clock)| format!("{san} {{[%clk {clock}]}} ")).collect();
        let text = format!("[TimeControl \"{control}\"]\n{movetext}*");
        let report = read(&text).remove(0);
        let tree = report.tree.unwrap();
        let times: Vec<_> = tree.nodes().iter().map(|node| node.clock().map(|time| time.as_secs_f64())).collect();
        assert_eq!((&times[..], report.warnings.len()), (&seconds[..], warnings), "{text}");
        assert!(read_clocks(&text).clocks.into_iter().eq(tree.nodes().iter().map(Node::clock)), "{text}");
    }
}

fn read_clocks(text: &str) -> Report {
    read_with(Reader::new().with_clocks(), [text.as_bytes()]).remove(0)
}

#[test]
fn the_main_lines_clocks_are_those_of_the_tree() {
    for (text, is_annotated) in [
        ("1. e4 {[%clk 0:00:01]} e5 $1 2. Nf3! { [%clk 0:00:03] [%clk 0:00:04] } {} *", false),
        ("1. e4 e5 1-0 {[%clk 0:00:02]}", false),
        ("1. e4 ; [%clk 0:00:01]\ne5 *", false),
        ("1. e4 (1. d4 {[%clk 0:00:09]}) {[%clk 0:00:01]} e5 *", true),
        ("1. e4 {[%clk soon]} {[%clk 0:00:01]} e5 *", true),
        ("1. e4 {[%clk 0:00:01] [%eval 0.2]} *", true),
        ("{[%clk 0:00:09]} 1. e4 e5 {[%clk 0:00:02]} 2. Ke3 {[%clk 0:00:03]} *", true),
    ] {
        let tree = read(text).remove(0).tree.unwrap();
        let in_tree: Vec<_> = tree.nodes().iter().filter(|node| node.is_main_line()).map(Node::clock).collect();
        let report = read_clocks(text);
        assert!(in_tree.iter().any(Option::is_some), "{text}");
        assert_eq!((report.clocks, report.is_annotated), (in_tree, is_annotated), "{text}");
    }
}
