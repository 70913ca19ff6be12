//! Brings a game that is played elsewhere in line with the latest version of its PGN.
//!
//! Each version is compared with the store, and with nothing that a server remembers. So a version that several servers
//! relay at once makes one revision: those who lose the race compare again, and find no difference.

use super::commit::{Extras, Fence};
use super::labels::LabelsAndTags;
use crate::games::model::main_line::StoredLine;
use crate::games::model::stored::line_text;
use crate::games::{
    Applied, Arrival, Author, Cause, ChangeKind, Conflict, Error, GameKeeper, Labels, MAX_RELAYED_REVISIONS, NewGame,
};
use crate::games::{Refusal, Result, Snapshot};

/// Once reading a game's moves would pass this many that no longer stand, a revision stores the whole line again. That
/// bounds the memory and the time of a read, however much the source has rewritten.
const MOST_DEAD_MOVES: usize = 1024;

/// Tags that a source rewrites all the time. They are stored with the next real change, and are no change by themselves.
const VOLATILE_TAGS: [&str; 5] = ["WhiteClock", "BlackClock", "ReferenceTime", "CurrentPosition", "PlyCount"];

/// How a version's moves differ from those that are stored.
struct LineChange {
    /// The stored moves from the first whose text or clock differs.
    taken_back: usize,
    /// The moves to store, which are the last of the version's.
    moves: String,
    /// Whether those are all of its moves, even though it could have kept some.
    is_rewritten: bool,
}

impl LineChange {
    /// `None` if there is no difference.
    fn between(stored: &StoredLine, version: &NewGame) -> Option<Self> {
        let old = stored.standing();
        let new: Vec<_> = version.moves.split_ascii_whitespace().collect();
        let kept = old.iter().zip(&new).take_while(|(old, new)| old.word == **new).count();
        if kept == old.len() && kept == new.len() {
            return None;
        }
        let is_rewritten = stored.moves_read() - kept > MOST_DEAD_MOVES;
        let moves = if is_rewritten { version.moves.clone() } else { new[kept..].join(" ") };
        Some(Self { taken_back: old.len() - kept, moves, is_rewritten })
    }
}

impl GameKeeper {
    /// The result is `replayed` if the game was as `version` has it already. With `if_revision`, a game at any other
    /// revision is not changed.
    pub(crate) async fn relay(
        &self,
        version: &NewGame,
        if_revision: Option<i32>,
        author: &Author,
        arrival: &Arrival,
    ) -> Result<Applied> {
        let mut fence = Fence::default();
        // It goes round again only when another relay or a deletion has come between.
        loop {
            let Some(found) = self.store.latest(&version.row.id).await? else {
                let Some(game) = self.create(version, author, arrival).await? else { continue };
                return Ok(Applied { game, replayed: false });
            };
            let key = found.key;
            let mut game = Snapshot::of(found)?;
            if !game.is_relayed() {
                return Err(Error::Exists(Conflict::NotRelayed));
            }
            let Some(kept_tags) = self.kept_tags(key, &game.header).await? else { continue };
            let line = match self.stored_line(key, &game, game.revision).await {
                Err(Error::NotFound) => continue,
                line => line?,
            };
            let is_same_game = check_is_same_game(&game, &line, version);
            let was_over = game.outcome.is_some();
            let revision = game.revision;
            let Some(extras) = game.follow(version, &line, kept_tags, author, self.store.now().await?) else {
                if fence.raise(self, key).await? {
                    continue;
                }
                return self.replay(game).await;
            };
            // This comes first, since a version that is out of date may well look like another game.
            if if_revision.is_some_and(|expected| expected != revision) {
                return Err(Error::Refused { revision, why: Refusal::RevisionMismatch });
            }
            is_same_game?;
            let ends_active_game = !was_over && game.outcome.is_some();
            if game.revision > MAX_RELAYED_REVISIONS && !ends_active_game {
                return Err(Error::Refused { revision, why: Refusal::TooManyRelays });
            }
            if let Some(game) = self.commit(Some(key), game, extras, arrival).await? {
                return Ok(Applied { game, replayed: false });
            }
        }
    }
}

/// A source that reorders its boards, or reuses its file, must not turn a stored game into another.
fn check_is_same_game(game: &Snapshot, line: &StoredLine, version: &NewGame) -> Result<()> {
    // Chess960's pairings are often published before the position is drawn.
    let has_ever_moved = game.line_start > 1 || line.moves_read() > 0;
    if has_ever_moved && !has_same_beginning(game, version) {
        return Err(Error::Exists(Conflict::OtherBeginning));
    }
    let has_anything_to_lose = game.ply > 0 || game.outcome.is_some();
    if has_anything_to_lose
        && are_other_people(&game.header.row.labels, &version.row.labels)
        && !continues(line, version)
    {
        return Err(Error::Exists(Conflict::OtherPlayers));
    }
    Ok(())
}

fn has_same_beginning(game: &Snapshot, version: &NewGame) -> bool {
    let stored = &game.header.row;
    (&stored.ruleset, &stored.initial_fen) == (&version.row.ruleset, &version.row.initial_fen)
}

/// Whether both games name both players, and nobody is in both.
fn are_other_people(stored: &Labels, version: &Labels) -> bool {
    let players = |labels: &Labels| {
        let name = |side| {
            labels.get(side).map(|name| name.trim().to_lowercase()).filter(|name| !matches!(&**name, "" | "?" | "-"))
        };
        Some([name("White")?, name("Black")?])
    };
    players(stored).zip(players(version)).is_some_and(|(old, new)| !new.iter().any(|name| old.contains(name)))
}

/// Whether the version begins with all the stored moves, whatever their clocks. Nothing continues a game that has none.
fn continues(line: &StoredLine, version: &NewGame) -> bool {
    let stored = line.standing();
    let stored_moves = stored.iter().flat_map(|stored| line_text::without_clocks(stored.word));
    !stored.is_empty() && stored_moves.eq(line_text::without_clocks(&version.moves).take(stored.len()))
}

impl Snapshot {
    /// Becomes the revision that shows `version`, and gives what must be stored with it. If there is no difference, it
    /// stays as it is and gives `None`.
    fn follow(
        &mut self,
        version: &NewGame,
        line: &StoredLine,
        kept_tags: Labels,
        author: &Author,
        time: i64,
    ) -> Option<Extras> {
        let line_change = LineChange::between(line, version);
        let both = [LabelsAndTags::of(&self.header, kept_tags), version.labels_and_tags()];
        let has_same_beginning = has_same_beginning(self, version);
        let has_same_header = has_same_beginning && both[0] == both[1];
        let [old, new] = both.map(|all| all.without(|key| VOLATILE_TAGS.contains(&key)));
        if line_change.is_none() && has_same_beginning && old == new && self.outcome == version.outcome {
            return None;
        }
        let mut extras = Extras { was_over: self.outcome.is_some(), ..Extras::default() };
        let plies = line_change.as_ref().map_or(0, |change| change.taken_back as i32);
        let changes_labels = old.labels != new.labels;
        self.advance(ChangeKind::Relay, None, Cause::Relay { plies, changes_labels }, author, time);
        if let Some(LineChange { moves, is_rewritten, .. }) = line_change {
            extras.moves = moves;
            if is_rewritten {
                self.line_start = self.revision;
            }
        }
        if !has_same_header {
            self.header = self.header.relabelled(version.row.labels.clone(), version.setup.import.clone(), None);
            extras.kept_tags = Some(version.kept_tags.clone());
        }
        if !has_same_beginning {
            self.header = self.header.begun_anew(&version.row, self.revision);
        }
        self.ply = version.ply;
        self.window = version.window.clone();
        self.last_move_clock = version.last_move_clock;
        self.outcome = version.outcome;
        Some(extras)
    }
}
