//! The stored form of a game. Times are microseconds since 1970, and "none" is the empty text.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::value::{Key, Value};
use super::{Result, RevisionEvent, RevisionRow, StoreError};

/// Most keys and values are short, and so need no memory of their own. An import's game has some twenty labels.
pub(crate) type Labels = BTreeMap<CompactString, CompactString>;

/// Most games begin here, so it is stored as the empty text.
const USUAL_INITIAL_FEN: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

/// What a game has apart from its revisions. Only what is in a [`NewHeader`] can change.
///
/// Its kept tags are not here, because they can be large and few calls need them.
#[derive(Clone, Debug, Default)]
pub(crate) struct GameRow {
    pub(crate) id: String,
    pub(crate) ruleset: String,
    pub(crate) initial_fen: String,
    pub(crate) random_setup: bool,
    pub(crate) labels: Labels,
    pub(crate) created: i64,
    pub(crate) setup: String,
}

/// When a server must look at a game's clock.
#[derive(Clone, Copy)]
pub(crate) enum Due {
    /// The game has no clock.
    Untimed,
    /// Its clock is paused or stopped.
    Never,
    At(i64),
}

/// A revision on its way into the store.
pub(crate) struct NewRevision {
    pub(crate) row: RevisionRow,
    /// The moves that it adds.
    pub(crate) moves: String,
    pub(crate) due: Due,
    /// What the feed calls it.
    pub(crate) event: RevisionEvent,
}

/// What a game's row gets when its labels or its beginning change.
#[derive(Default)]
pub(crate) struct NewHeader {
    pub(crate) labels: Labels,
    pub(crate) setup: String,
    pub(crate) kept_tags: Labels,
    pub(crate) ruleset: String,
    pub(crate) initial_fen: String,
}

/// Some revisions in their packed form.
#[derive(Clone)]
pub(crate) struct Segment {
    pub(super) last_revision: i32,
    pub(super) bytes: Vec<u8>,
}

impl Segment {
    pub(crate) fn held_bytes(&self) -> usize {
        self.bytes.len()
    }
}

/// What `ImportPgn` knows a game by.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Identity(pub(crate) Vec<u8>);

/// A game on its way into the store.
pub(crate) struct Creation {
    pub(super) id: String,
    /// In the order of `game_columns!`.
    pub(super) game: [Value; 7],
    pub(super) kept_tags: Value,
    /// Those that get a row each in the index.
    pub(super) indexed_labels: Labels,
    pub(super) first: NewRevision,
    /// If it is set, it is stored instead of the first revision's row.
    pub(super) segment: Option<Segment>,
    /// Compressed.
    pub(crate) annotations: Option<Vec<u8>>,
    /// Only `ImportPgn`'s games have one. Their labels are indexed in blocks.
    pub(super) identity: Option<Identity>,
}

/// Replaces a game's row of refusals, if that still has the version that was read.
#[derive(Clone)]
pub(crate) struct NewRefusals {
    pub(super) key: Key,
    pub(super) follows: i64,
    pub(super) version: i64,
    pub(super) oldest: i64,
    /// If there are none, the row is deleted.
    pub(super) bytes: Vec<u8>,
}

impl NewRefusals {
    pub(super) fn into_values(self) -> [Value; 5] {
        [self.key.into(), self.follows.into(), self.version.into(), self.oldest.into(), Value::Bytes(self.bytes)]
    }
}

/// A change to the labels of a finished game, which gets no revision.
pub(crate) struct Relabelling {
    pub(crate) key: Key,
    /// The game's last revision, which its event names.
    pub(crate) revision: i32,
    /// The `setup` that the game must still have. That counts the changes to its labels, so it differs after each.
    pub(crate) follows: String,
    /// The fence that it must still have.
    pub(crate) fence: i64,
    pub(crate) new: NewHeader,
}

/// Tells a revision from another of the same number, which can take its place after a restore or a failover. The time
/// alone cannot, because two revisions may have the same.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    pub(super) time: i64,
    /// Everything that the next revision is worked out from.
    pub(super) state: String,
}

/// A change to a stored game. It is stored whole or not at all.
pub(crate) struct Append {
    pub(crate) key: Key,
    /// The revision that it was made from, which must still be the game's latest.
    pub(crate) follows: Fingerprint,
    /// The fence that the game must still have, if the change is one that a fence bars.
    pub(crate) fence: Option<i64>,
    /// A revision that gives back an outage, and comes between that one and `next`.
    pub(crate) credit: Option<RevisionRow>,
    pub(crate) next: NewRevision,
    /// Set if `next` changes the labels.
    pub(crate) labels: Option<NewHeader>,
    /// The game was over, so it may have been packed. Only a relay or an overruling follows such a revision.
    pub(crate) was_over: bool,
}

/// One revision's part in a game's line of moves. Its `moves` are the last of the `ply` that then stand.
pub(crate) struct AddedMoves {
    pub(super) revision: i32,
    pub(crate) ply: i32,
    pub(crate) moves: String,
    pub(crate) details: String,
}

impl AddedMoves {
    pub(crate) fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.moves.len() + self.details.len()
    }
}

/// What the last check-in that was written says of a turn. It is all zero if there has been none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Presence {
    /// The revision that began the turn.
    pub(crate) turn: i32,
    /// Its player counts as having left once the turn has lasted so many milliseconds.
    pub(crate) until: i64,
}

/// Puts off the time at which a game is due, because its clock has turned out to have time left.
pub(crate) struct Postponement {
    pub(crate) key: Key,
    /// Nothing is changed if the game has gone on from this revision.
    pub(crate) revision: i32,
    pub(crate) due: i64,
}

impl Fingerprint {
    pub(crate) fn held_bytes(&self) -> usize {
        self.state.len()
    }
}

fn labels_json(labels: &Labels) -> Value {
    // A map of texts cannot fail to be written.
    serde_json::to_string(labels).unwrap_or_default().into()
}

fn stored_fen(initial_fen: &str) -> Value {
    if initial_fen == USUAL_INITIAL_FEN { "".into() } else { initial_fen.into() }
}

pub(super) fn kept_tags_json(tags: &Labels) -> Value {
    if tags.is_empty() { "".into() } else { labels_json(tags) }
}

impl NewHeader {
    pub(super) fn into_values(self) -> [Value; 5] {
        let Self { labels, setup, kept_tags, ruleset, initial_fen } = self;
        [labels_json(&labels), setup.into(), kept_tags_json(&kept_tags), ruleset.into(), stored_fen(&initial_fen)]
    }
}

impl GameRow {
    /// Roughly the memory of its parts that can be large.
    pub(crate) fn held_bytes(&self) -> usize {
        let label_bytes =
            |(key, value): (&CompactString, &CompactString)| key.len() + value.len() + 2 * size_of::<CompactString>();
        self.labels.iter().map(label_bytes).sum::<usize>() + self.setup.len()
    }

    /// In the order of `game_columns!`.
    pub(super) fn values(&self) -> [Value; 7] {
        [
            self.id.as_str().into(),
            self.ruleset.as_str().into(),
            stored_fen(&self.initial_fen),
            self.random_setup.into(),
            labels_json(&self.labels),
            self.created.into(),
            self.setup.as_str().into(),
        ]
    }
}

impl RevisionRow {
    pub(crate) fn ends_game(&self) -> bool {
        !self.ending.is_empty()
    }

    /// Whether it corrects the result of a game that has ended before. The game's end keeps its time.
    pub(crate) fn overrules(&self) -> bool {
        self.kind == "OVERRULE"
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        // In the order of `revision_state!`.
        let state = [&*self.base_fen, &self.window_moves, &self.details, &self.ending].concat();
        Fingerprint { time: self.time, state }
    }

    /// In the order of `revision_columns!`, then `moves`.
    pub(super) fn into_values(self, moves: String) -> [Value; 14] {
        [
            self.number.into(),
            self.ply.into(),
            self.time.into(),
            self.kind.into(),
            self.player.into(),
            self.claim_draw.into(),
            self.caller.into(),
            self.trace_id.into(),
            self.result.into(),
            self.ending.into(),
            self.base_fen.into(),
            self.window_moves.into(),
            self.details.into(),
            moves.into(),
        ]
    }
}

/// One row of an answer, read from left to right.
pub(super) struct Row(std::vec::IntoIter<Value>);

/// A game that was found. Its key and id are known even if the rest cannot be read.
pub(crate) struct FoundGame {
    pub(crate) key: Key,
    pub(crate) id: String,
    /// See [`Store::raise_fence`](super::Store::raise_fence).
    pub(crate) fence: i64,
    pub(crate) presence: Presence,
    pub(crate) rows: Result<(GameRow, RevisionRow)>,
}

impl Row {
    pub(super) fn new(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }

    pub(super) fn integer<T: TryFrom<i64>>(&mut self) -> Result<T> {
        match self.0.next() {
            Some(Value::Integer(integer)) => integer.try_into().map_err(|_| StoreError::Damaged),
            _ => Err(StoreError::Damaged),
        }
    }

    pub(super) fn text(&mut self) -> Result<String> {
        match self.0.next() {
            Some(Value::Text(text)) => Ok(text),
            _ => Err(StoreError::Damaged),
        }
    }

    pub(super) fn bytes(&mut self) -> Result<Vec<u8>> {
        match self.0.next() {
            Some(Value::Bytes(bytes)) => Ok(bytes),
            _ => Err(StoreError::Damaged),
        }
    }

    /// Whether the next column holds bytes.
    pub(super) fn has_bytes(&self) -> bool {
        matches!(self.0.as_slice(), [Value::Bytes(_), ..])
    }

    /// The integer in the column so many places further on.
    pub(super) fn peek_integer(&self, ahead: usize) -> Result<i64> {
        let Some(Value::Integer(integer)) = self.0.as_slice().get(ahead) else { return Err(StoreError::Damaged) };
        Ok(*integer)
    }

    pub(super) fn skip(&mut self) {
        self.0.next();
    }

    pub(super) fn flag(&mut self) -> Result<bool> {
        Ok(self.integer::<i64>()? != 0)
    }

    pub(super) fn labels(&mut self) -> Result<Labels> {
        serde_json::from_str(&self.text()?).map_err(|_| StoreError::Damaged)
    }

    pub(super) fn game_after_id(&mut self, id: String) -> Result<GameRow> {
        Ok(GameRow {
            id,
            ruleset: self.text()?,
            initial_fen: Some(self.text()?)
                .filter(|fen| !fen.is_empty())
                .unwrap_or_else(|| USUAL_INITIAL_FEN.to_owned()),
            random_setup: self.flag()?,
            labels: self.labels()?,
            created: self.integer()?,
            setup: self.text()?,
        })
    }

    pub(super) fn revision(&mut self) -> Result<RevisionRow> {
        Ok(RevisionRow {
            number: self.integer()?,
            ply: self.integer()?,
            time: self.integer()?,
            kind: self.text()?,
            player: self.text()?,
            claim_draw: self.flag()?,
            caller: self.text()?,
            trace_id: self.text()?,
            result: self.text()?,
            ending: self.text()?,
            base_fen: self.text()?,
            window_moves: self.text()?,
            details: self.text()?,
        })
    }
}
