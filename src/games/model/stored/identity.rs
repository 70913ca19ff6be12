//! What `ImportPgn` knows a game by. It is part of the store's format: were it to change, games would be stored again.

use ring::digest::{Context, SHA256};

use super::line_text;
use crate::store::{GameRow, Identity, Labels};

const IDENTIFYING_TAGS: [&str; 12] =
    ["Event", "Site", "Date", "Round", "White", "Black", "UTCDate", "UTCTime", "Time", "Link", "GameId", "Annotator"];
const DIGEST_BYTES: usize = 16;

/// A game's labels and kept tags in the order of their keys, but for the tags that say nothing, such as `?` and
/// `????.??.??`. Whether a tag could be a label depends on the order of the tags, which an export changes.
pub(in crate::games) fn known_tags<'a>(labels: &'a Labels, kept_tags: &'a Labels) -> Vec<(&'a str, &'a str)> {
    // Format 2 kept the spaces around a value.
    let all = labels.iter().chain(kept_tags).map(|(key, value)| (key.as_str(), value.trim()));
    let is_unknown = |value: &str| value.bytes().all(|byte| b"?.:".contains(&byte));
    let mut known = Vec::with_capacity(labels.len() + kept_tags.len());
    known.extend(all.filter(|(key, value)| !(is_capitalized(key) && is_unknown(value))));
    known.sort_unstable();
    known
}

fn is_capitalized(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_uppercase())
}

/// The parts of a game that tell it from others.
pub(in crate::games) struct Marks<'a> {
    row: &'a GameRow,
    tags: Vec<(&'a str, &'a str)>,
    /// In the form of [`line_text`].
    moves: &'a str,
}

impl<'a> Marks<'a> {
    pub(in crate::games) fn of(row: &'a GameRow, kept_tags: &'a Labels, moves: &'a str) -> Self {
        let mut tags = known_tags(&row.labels, kept_tags);
        tags.retain(|(key, _)| !is_capitalized(key) || IDENTIFYING_TAGS.contains(key));
        Self { row, tags, moves }
    }

    fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
    }

    pub(in crate::games) fn names_a_player(&self) -> bool {
        self.tag("White").or(self.tag("Black")).is_some()
    }

    /// `commentary` counts too, if there is any. Its NAGs and its line breaks do not.
    pub(in crate::games) fn identity(&self, commentary: Option<&str>) -> Identity {
        let mut text = String::with_capacity(self.moves.len() + 512);
        text.extend([&self.row.ruleset, "\n", &self.row.initial_fen, "\n"]);
        line_text::without_clocks(self.moves).for_each(|played| text.extend([played, " "]));
        self.tags.iter().for_each(|(key, value)| text.extend(["\n", key, "\t", value]));
        let mut is_in_comment = false;
        for word in commentary.unwrap_or_default().split_ascii_whitespace() {
            is_in_comment = word == "{" || is_in_comment && word != "}";
            if is_in_comment || !word.starts_with('$') {
                text.extend(["\0", word]);
            }
        }
        let mut digest = Context::new(&SHA256);
        digest.update(text.as_bytes());
        Identity([&self.neighbourhood()[..], &digest.finish().as_ref()[..DIGEST_BYTES]].concat())
    }

    /// Files have the games of one minute, or else of one event, together. Their identities begin alike, so that one commit
    /// changes a few pages of the index, and not one for each game.
    fn neighbourhood(&self) -> [u8; 4] {
        let parts = match self.tag("UTCTime").and_then(|time| time.rsplit_once(':')) {
            Some((minute, _)) => [self.tag("UTCDate"), Some(minute)],
            None => [self.tag("Event"), self.tag("Date").and_then(|date| date.get(..4))],
        };
        let mut checksum = flate2::Crc::new();
        parts.into_iter().flatten().for_each(|part| checksum.update(part.as_bytes()));
        checksum.sum().to_be_bytes()
    }
}
