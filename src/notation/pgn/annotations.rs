//! What a stored game keeps of its comments, NAGs and variations: its movetext in export format, without the result.
//!
//! An export writes that text out as it is. Only a game that has been played on or taken back needs it read again.

use std::time::Duration;

use super::tree::Tree;
use super::tree_writer::{words, write_movetext};
use super::writer::{LineWrapper, TagSet, add_setup, write_tags};
use super::{Reader, clock};
use crate::engine::{Move, Position};

/// The movetext of `tree`, unless its moves and these `clocks` would be written in just that way without it.
pub fn annotations_of(tree: &Tree, clocks: &[Option<Duration>]) -> Option<String> {
    let mut command = String::new();
    // With AVX-512, glibc is slow to compare two empty strings: that would be a fifth of an import's time.
    let says = |comment: &str, text: &str| !text.is_empty() && comment == text || words(comment).eq(words(text));
    let is_plain = says(&tree.comment, "")
        && tree.nodes().len() == clocks.len()
        && tree.nodes().iter().zip(clocks).all(|(node, clock)| {
            command.clear();
            clock.iter().for_each(|time| clock::append_command(&mut command, *time));
            says(&node.comment, &command) && says(&node.comment_before, "") && node.nags.is_empty()
        });
    (!is_plain).then(|| movetext(tree))
}

fn movetext(tree: &Tree) -> String {
    let comments: usize = tree.nodes().iter().map(|node| node.comment.len()).sum();
    let mut text = String::with_capacity(comments + 16 * tree.nodes().len());
    write_movetext(&mut LineWrapper::new(&mut text), tree);
    text
}

/// The movetext of a game that has changed since `annotations` were stored, and now has `moves` with `clocks`.
///
/// The first `standing` moves keep their annotations and their variations. `None` if the text does not have those moves.
pub fn annotations_after_play(
    annotations: &str,
    standing: usize,
    initial: &Position,
    moves: &[Move],
    clocks: &[Option<Duration>],
) -> Option<String> {
    let stored = read(annotations, initial)?;
    if !stored.main_line().take(standing).eq(moves.get(..standing)?.iter().copied()) {
        return None;
    }
    let main_line = (1..).zip(stored.nodes()).filter(|(_, node)| node.is_main_line());
    let last_standing = main_line.take(standing).last().map_or(0, |(number, _)| number);

    let mut tree = Tree::new(*initial);
    tree.comment.clone_from(&stored.comment);
    // Each stored node's number in the new tree. Whatever followed the last standing move has none.
    let mut numbers = vec![Some(0)];
    for node in stored.nodes() {
        let parent = numbers.get(node.parent()).copied().flatten().filter(|_| node.parent() != last_standing);
        if let Some(parent) = parent {
            let copy = tree.push(parent, node.played(), *node.position());
            copy.comment_before.clone_from(&node.comment_before);
            copy.comment.clone_from(&node.comment);
            copy.nags.clone_from(&node.nags);
        }
        numbers.push(parent.map(|_| tree.nodes().len()));
    }

    let mut parent = numbers.get(last_standing).copied().flatten()?;
    let mut position = tree.node(parent).map_or(*initial, |node| *node.position());
    for (played, clock) in moves.iter().zip(clocks).skip(standing) {
        position.play(*played);
        let node = tree.push(parent, Some(*played), position);
        clock.iter().for_each(|time| node.add_clock(*time));
        parent = tree.nodes().len();
    }
    Some(movetext(&tree))
}

fn read(annotations: &str, initial: &Position) -> Option<Tree> {
    let mut tags = TagSet::new();
    add_setup(&mut tags, initial, false);
    let mut reader = Reader::new().with_trees();
    for part in [&write_tags(tags), annotations, " *"] {
        reader.push(part.as_bytes());
    }
    reader.finish();
    reader.next_game()?.tree
}

#[cfg(all(test, feature = "server"))]
mod tests;
