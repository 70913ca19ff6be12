//! Brings a game that is played elsewhere in line with the latest version of its PGN.
//!
//! Each version is compared with the store, and with nothing that a server remembers. So a version that several servers
//! relay at once makes one revision: those who lose the race compare again, and find no difference.

use super::commit::Extras;
use super::main_line::StoredLine;
use super::{Applied, Author, Cause, ChangeKind, Conflict, Error, Games, Labels, MAX_RELAYED_REVISIONS, NewGame};
use super::{Refusal, Result, Snapshot};

/// Once reading a game's moves would pass this many that no longer stand, a revision stores the whole line again. That
/// bounds the memory and the time of a read, however much the source has rewritten.
const MOST_DEAD_MOVES: usize = 1024;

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

impl Games {
    /// The result is `replayed` if the game was as `version` has it already.
    pub(crate) async fn relay(&self, version: &NewGame, author: &Author) -> Result<Applied> {
        // It goes round again only when another relay or a deletion has come between.
        loop {
            let Some(found) = self.store.latest(&version.row.id).await? else {
                let Some(game) = self.create(version, author).await? else { continue };
                return Ok(Applied { game, replayed: false });
            };
            let key = found.key;
            let mut game = Snapshot::of(found)?;
            check_is_same_game(&game, version)?;
            let Some(kept_tags) = self.kept_tags(key, &game.header).await? else { continue };
            let line = match self.stored_line(key, &game, game.revision).await {
                Err(Error::NotFound) => continue,
                line => line?,
            };
            let was_over = game.outcome.is_some();
            let revision = game.revision;
            let Some(extras) = game.follow(version, &line, &kept_tags, author, self.store.now().await?) else {
                return self.replay(game).await;
            };
            let ends_active_game = !was_over && game.outcome.is_some();
            if game.revision > MAX_RELAYED_REVISIONS && !ends_active_game {
                return Err(Error::Refused { revision, why: Refusal::TooManyRelays });
            }
            if let Some(game) = self.commit(Some(key), game, extras).await? {
                return Ok(Applied { game, replayed: false });
            }
        }
    }
}

fn check_is_same_game(game: &Snapshot, version: &NewGame) -> Result<()> {
    let stored = &game.header.row;
    if !game.is_relayed() {
        Err(Error::Exists(Conflict::NotRelayed))
    } else if (&stored.ruleset, &stored.initial_fen) != (&version.row.ruleset, &version.row.initial_fen) {
        Err(Error::Exists(Conflict::OtherBeginning))
    } else {
        Ok(())
    }
}

impl Snapshot {
    /// Becomes the revision that shows `version`, and gives what must be stored with it. If there is no difference, it
    /// stays as it is and gives `None`.
    fn follow(
        &mut self,
        version: &NewGame,
        line: &StoredLine,
        kept_tags: &Labels,
        author: &Author,
        time: i64,
    ) -> Option<Extras> {
        let line_change = LineChange::between(line, version);
        let has_same_header = version.has_labels_and_tags(&self.header, kept_tags);
        if line_change.is_none() && has_same_header && self.outcome == version.outcome {
            return None;
        }
        let mut extras = Extras { was_over: self.outcome.is_some(), ..Extras::default() };
        let plies = line_change.as_ref().map_or(0, |change| change.taken_back as i32);
        let changes_labels = self.header.row.labels != version.row.labels;
        self.advance(ChangeKind::Relay, None, Cause::Relay { plies, changes_labels }, author, time);
        if let Some(LineChange { moves, is_rewritten, .. }) = line_change {
            extras.moves = moves;
            if is_rewritten {
                self.line_start = self.revision;
            }
        }
        if !has_same_header {
            self.header = self.header.relabelled(version.row.labels.clone(), version.setup.import.clone());
            extras.kept_tags = Some(version.kept_tags.clone());
        }
        self.ply = version.ply;
        self.window = version.window.clone();
        self.last_move_clock = version.last_move_clock;
        self.outcome = version.outcome;
        Some(extras)
    }
}
