//! Writes a [`Tree`] in export format.

use super::result::{self, RESULT_TEXT, Score};
use super::tag_pair::{MAX_VALUE_BYTES, is_name};
use super::tags::{MAX_TAGS, ROSTER, is_standard_variant};
use super::tree::{Tree, TreeError};
use super::writer::{LineWrapper, TagSet, add_setup, borrowed, mend_date, write_tags};
use crate::engine::GameResult;

/// Writes one game with its variations and annotations. Reading that gives the same tree, but for the order of the
/// nodes, for white space in comments, and for `}` in them, which becomes `)`.
///
/// The tree decides the tags `FEN`, `SetUp` and, outside standard chess, `Variant`. `result` wins over the tag, and
/// [`NoResult`](GameResult::NoResult) is a double forfeit, unless the tag has `1/2-0` or `0-1/2`. A `Result` tag that is
/// no score moves to `ResultText`. Of two tags with one name, the later counts.
pub fn write_tree<'a>(
    tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    tree: &Tree,
    result: Option<GameResult>,
) -> Result<String, TreeError> {
    let mut tags: TagSet = tags.into_iter().map(with_usual_name).map(borrowed).collect();
    let score = mend_result(&mut tags, result);
    let had_fen = tags.remove("FEN").is_some_and(|fen| !fen.trim().is_empty());
    tags.remove("SetUp");
    tags.retain(|name, value| *name != "Variant" || is_standard_variant(value));
    add_setup(&mut tags, tree.initial(), had_fen);
    mend_date(&mut tags);
    check(&tags)?;

    let mut pgn = write_tags(tags);
    let mut lines = LineWrapper::new(&mut pgn);
    write_movetext(&mut lines, tree);
    // An arbiter's score closes with `*`. Other readers would take 0-0 for castling, and do not know 1/2-0.
    lines.close(result::text(score.result()));
    Ok(pgn)
}

/// Writes all of the movetext but its result.
pub(super) fn write_movetext(lines: &mut LineWrapper<'_>, tree: &Tree) {
    write_comment(lines, &tree.comment);
    write_nodes(lines, tree);
}

/// Puts the score that counts in the `Result` tag, and returns it. A tag that is no score, or is a forfeit's
/// signs, moves to `ResultText`.
fn mend_result(tags: &mut TagSet<'_>, result: Option<GameResult>) -> Score {
    let given = tags.remove("Result").unwrap_or_default();
    let tagged = Score::read_tag(&given);
    let score = match result {
        Some(GameResult::NoResult) => tagged.filter(|tagged| tagged.is_awarded()).unwrap_or(Score::DOUBLE_FORFEIT),
        Some(result) => Score::Usual(result),
        None => tagged.unwrap_or(Score::UNKNOWN),
    };
    if result::is_unreadable(&given) || result::forfeit(&given).is_some() {
        tags.entry(RESULT_TEXT).or_insert(given);
    }
    tags.insert("Result", score.text().into());
    score
}

/// Gives these four tags their usual spelling. The reader takes them in any letter case, so only one spelling of each
/// may be written.
fn with_usual_name<'a>((name, value): (&'a str, &'a str)) -> (&'a str, &'a str) {
    (
        ["Result", "FEN", "SetUp", "Variant"]
            .into_iter()
            .find(|usual| usual.eq_ignore_ascii_case(name))
            .unwrap_or(name),
        value,
    )
}

fn check(tags: &TagSet<'_>) -> Result<(), TreeError> {
    if let Some(name) = tags.keys().find(|name| !is_name(name)) {
        Err(TreeError::TagName((*name).to_owned()))
    } else if tags.values().any(|value| value.len() > MAX_VALUE_BYTES) {
        Err(TreeError::Limit(MAX_VALUE_BYTES, "bytes in a tag"))
    } else if tags.keys().filter(|name| !ROSTER.contains(name)).count() + ROSTER.len() > MAX_TAGS {
        Err(TreeError::Limit(MAX_TAGS, "tags"))
    } else {
        Ok(())
    }
}

/// A part of the tree that remains to be written. These go on a stack, to avoid recursion. Each holds a node's number,
/// or 0 for no node.
enum Unwritten {
    /// A first child, then the variations on it, then its line.
    Line(usize),
    /// A later child and its line, in brackets, then the children after it.
    Variation(usize),
    Close,
}

fn write_nodes(lines: &mut LineWrapper<'_>, tree: &Tree) {
    let mut first_child = vec![0; tree.nodes().len() + 1];
    let mut next_sibling = vec![0; tree.nodes().len() + 1];
    for (index, node) in tree.nodes().iter().enumerate().rev() {
        next_sibling[index + 1] = std::mem::replace(&mut first_child[node.parent()], index + 1);
    }
    let mut unwritten = vec![Unwritten::Line(first_child[0])];
    let mut is_interrupted = true;
    while let Some(next) = unwritten.pop() {
        match next {
            Unwritten::Line(0) | Unwritten::Variation(0) => {}
            Unwritten::Line(number) => {
                is_interrupted = write_node(lines, tree, number, is_interrupted, false);
                unwritten.extend([Unwritten::Line(first_child[number]), Unwritten::Variation(next_sibling[number])]);
            }
            Unwritten::Variation(number) => {
                lines.write("(");
                is_interrupted = write_node(lines, tree, number, true, true);
                unwritten.extend([
                    Unwritten::Variation(next_sibling[number]),
                    Unwritten::Close,
                    Unwritten::Line(first_child[number]),
                ]);
            }
            Unwritten::Close => {
                lines.write(")");
                is_interrupted = true;
            }
        }
    }
}

/// Writes one move with its annotations, and returns whether it ends in a comment.
fn write_node(
    lines: &mut LineWrapper<'_>,
    tree: &Tree,
    number: usize,
    is_interrupted: bool,
    opens_variation: bool,
) -> bool {
    let Some(node) = tree.node(number) else { return is_interrupted };
    let position = tree.position_before(node);
    // Within a line, a comment is about the move before it, unless it has the next move's number on both sides.
    if !opens_variation && words(&node.comment_before).next().is_some() {
        lines.write_move_number(position);
    }
    let has_comment_before = write_comment(lines, &node.comment_before);
    lines.write_move(position, is_interrupted || has_comment_before, |pgn| pgn.push_str(&tree.san(node)));
    node.nags.iter().for_each(|nag| lines.write(&format!("${nag}")));
    write_comment(lines, &node.comment)
}

pub(super) fn words(comment: &str) -> impl Iterator<Item = &str> {
    let is_space = |letter: char| letter.is_whitespace() || letter.is_control() || letter == '\u{feff}';
    comment.split(is_space).filter(|word| !word.is_empty())
}

/// Writes a comment, and returns whether it had any words.
fn write_comment(lines: &mut LineWrapper<'_>, comment: &str) -> bool {
    if comment.is_empty() {
        return false;
    }
    let mut token = String::with_capacity(64);
    let mut is_in_command = false;
    for word in words(comment) {
        // At the start of a line, these could be taken for an escape or for the next game.
        let cannot_lead =
            word.starts_with('%') || word.starts_with("1.") || word.starts_with('[') && !word.starts_with("[%");
        if token.is_empty() {
            token.push_str("{ ");
        } else if cannot_lead || is_in_command {
            token.push(' ');
        } else {
            lines.write(&token);
            token.clear();
        }
        token.extend(word.chars().map(|letter| if letter == '}' { ')' } else { letter }));
        is_in_command = (is_in_command || word.starts_with("[%")) && !word.contains(']');
    }
    let has_words = !token.is_empty();
    if has_words {
        lines.write(&(token + " }"));
    }
    has_words
}
