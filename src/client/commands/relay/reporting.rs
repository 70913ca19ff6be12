//! Says what became of each game of the file.

use std::collections::BTreeMap;
use std::path::Path;

use super::version::FileGame;
use crate::client::commands::timeline;
use crate::client::wording::counted;
use crate::client::{Client, Result, lines};
use crate::notation::pgn::Fault;
use crate::proto::RelayResponse;
use crate::rpc::pgn_error;

pub(super) struct Reporter<'a> {
    client: &'a Client,
    /// The file's name.
    name: String,
    totals: Totals,
}

/// What became of one version of the file.
#[derive(Default)]
pub(super) struct Totals {
    answered: usize,
    changed: usize,
    pub(super) refused: usize,
    /// A warning for each game that was left out, by its index in the file. They have not been printed.
    pub(super) left_out: BTreeMap<u64, String>,
    /// The file changed before all of the version was sent, and must be read again.
    pub(super) is_outdated: bool,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(client: &'a Client, file: &Path) -> Self {
        Self { client, name: lines::name(file), totals: Totals::default() }
    }

    pub(super) fn begin(&mut self) {
        self.totals = Totals::default();
    }

    pub(super) fn relayed(&mut self, board: &FileGame, id: &str, mut response: RelayResponse) -> Result<()> {
        let Self { client, name, totals } = self;
        for Fault { line, column, message, .. } in &board.game.warnings {
            client.out.aside(&format!("{name}:{line}:{column}: warning: {id}: {message}"));
        }
        if let Some(Fault { line, column, message, .. }) = &board.bad_move {
            client.out.aside(&format!("{name}:{line}:{column}: warning: {id} is relayed only up to here: {message}"));
        }
        // The server was sent only the legal moves, and could not have told the place in the file.
        response.error = board.bad_move.as_ref().map(pgn_error);
        totals.answered += 1;
        totals.changed += usize::from(response.changed);
        let changed = response.game.iter().filter(|_| response.changed);
        let line =
            changed.map(|game| format!("{id}  revision {}  {}", game.revision, timeline::action_and_outcome(game)));
        client.out.response(&response, || line.collect())
    }

    pub(super) fn refused(&mut self, board: &FileGame, id: Option<&str>, cause: &str) -> Result<()> {
        self.totals.refused += 1;
        let game = &board.game;
        let (line, column) = game.error.as_ref().map_or((game.line, game.column), |at| (at.line, at.column));
        let id = id.map(|id| format!("{id}: ")).unwrap_or_default();
        self.client.out.text(&format!("{}:{line}:{column}: {id}{cause}", self.name))
    }

    pub(super) fn left_out(&mut self, board: &FileGame, cause: &str) {
        let place = format!("{}:{}:{}", self.name, board.game.line, board.game.column);
        let warning =
            format!("{place}: warning: the game does not end with a result or *, and {cause}, so it is left out");
        self.totals.left_out.insert(board.game.index, warning);
    }

    /// Gives up a version that the file no longer has.
    pub(super) fn abandon(&mut self) -> Totals {
        Totals { is_outdated: true, ..std::mem::take(&mut self.totals) }
    }

    /// Sums up a version of so many `games`, unless there was nothing to do.
    pub(super) fn finish(&mut self, games: usize) -> Result<Totals> {
        let Totals { answered, changed, refused, ref left_out, .. } = self.totals;
        if answered + refused > 0 {
            let games = games - left_out.len();
            let unchanged = games.saturating_sub(changed + refused);
            let games = counted(games as u64, "game");
            self.client.out.text(&format!("{games}: {changed} changed, {unchanged} unchanged, {refused} refused"))?;
        }
        Ok(std::mem::take(&mut self.totals))
    }
}
