//! After any run of versions, a relayed game is what a fresh import of the last one is, and its followers know it.

use chess_rules::proto::*;
use futures_util::{StreamExt, stream};
use tonic::Streaming;

use super::corrections::{Broadcast, whole_games};
use crate::size;
use crate::support::calls::{Games, next_of};
use crate::support::clocks::change;
use crate::support::feed::{from_start, labelled, labels};
use crate::support::relay::Board;
use crate::support::store::Store;

crate::on_both_stores!(a_relayed_game_is_an_import_of_its_last_version);

const GAMES_AT_ONCE: usize = 8;

/// All that a caller can see of a version, whichever way it was stored.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    moves: Vec<PlayedMove>,
    /// Without what tells an import from a relay.
    game: Game,
    export: String,
}

async fn see(games: &Games, id: &str) -> Seen {
    let StatusReply { game, moves, .. } = games.status(id).await.unwrap();
    let Game { ruleset, ply, board, outcome, claimable_draws, legal_moves, last_move, initial_fen, labels, .. } =
        game.unwrap();
    let game = Game {
        ruleset,
        ply,
        board,
        outcome,
        claimable_draws,
        legal_moves,
        last_move,
        initial_fen,
        labels,
        ..Game::default()
    };
    Seen { moves, game, export: games.export(id).await.unwrap() }
}

async fn assert_is_like_an_import(games: &Games, seen: &Seen, shown: &Board, given: &str) {
    let started = games.start(StartRequest { pgn: shown.pgn(), ..labelled("", given) }).await.unwrap();
    let id = started.game.unwrap().game_id;
    let imported = see(games, &id).await;
    games.delete(&id).await.unwrap();
    if shown.result == "*" && imported.game.outcome.is_some() {
        assert_eq!(seen.game.outcome, None, "only the source can end it");
        assert_eq!((&seen.moves, &seen.game.labels), (&imported.moves, &imported.game.labels));
    } else {
        assert_eq!(*seen, imported, "{}", shown.pgn());
    }
}

/// The moves that a follower knows from the revisions alone. Those that came several at a time are `None`.
#[derive(Default)]
struct KnownLine(Vec<Option<PlayedMove>>);

impl KnownLine {
    fn apply(&mut self, game: &Game) {
        self.0.truncate(self.0.len() - change(game).plies as usize);
        assert!(self.0.len() <= game.ply as usize, "{game:?}");
        self.0.resize(game.ply as usize, None);
        if let Some(last) = self.0.last_mut() {
            assert!(last.is_none() || *last == game.last_move, "a move changed and was not taken back: {game:?}");
            last.clone_from(&game.last_move);
        }
    }

    fn assert_agrees_with(&self, moves: &[PlayedMove]) {
        assert_eq!(self.0.len(), moves.len());
        assert!(self.0.iter().zip(moves).all(|(known, real)| known.as_ref().is_none_or(|known| known == real)));
    }
}

/// Follows a game as it goes, and reads the moves only when a revision has brought more than one.
#[derive(Default)]
struct Watcher {
    watch: Option<Streaming<WatchResponse>>,
    line: KnownLine,
}

impl Watcher {
    async fn expect(&mut self, games: &Games, made: &Game, moves: &[PlayedMove]) {
        let watch = match &mut self.watch {
            Some(watch) => watch,
            closed => closed.insert(games.watch(&made.game_id, made.revision - 1, false).await.unwrap()),
        };
        assert_eq!(next_of(watch).await.unwrap().as_ref(), Some(made));
        if made.outcome.is_some() {
            assert_eq!(next_of(watch).await.unwrap(), None);
            self.watch = None;
        }
        self.line.apply(made);
        if self.line.0.contains(&None) {
            self.line.0 = games.status(&made.game_id).await.unwrap().moves.into_iter().map(Some).collect();
        }
        self.line.assert_agrees_with(moves);
    }
}

/// Sends each version to both servers at once. Gives the game's revisions.
async fn broadcast(servers: &[Games; 2], seed: u64, truth: Board) -> Vec<Game> {
    let id = format!("board-{seed}");
    let given = format!("board={seed}");
    let mut source = Broadcast::new(truth, seed);
    let mut watcher = Watcher::default();
    let mut revisions = Vec::new();
    let mut before: Option<Seen> = None;
    for number in 0..size(24, 80) {
        let (pgn, is_nonsense) = source.next_version();
        let (first, second) = tokio::join!(servers[0].relay(&id, &pgn, &given), servers[1].relay(&id, &pgn, &given));
        let replies = [first.expect(&pgn), second.expect(&pgn)];
        assert_eq!(replies[0].game, replies[1].game);
        assert!(replies.iter().all(|reply| reply.error.is_some() == is_nonsense), "{pgn}");
        let game = replies[0].game.clone().unwrap();

        let games = &servers[number % 2];
        let seen = see(games, &id).await;
        assert_is_like_an_import(games, &seen, &source.shown, &given).await;
        let state = if source.shown.result == "*" { GameState::Active } else { GameState::Over };
        let listing = ListGamesRequest { state: state.into(), labels: labels(&given), ..Default::default() };
        assert_eq!(games.list_all(listing).await, [id.as_str()]);

        let differs = before.as_ref() != Some(&seen);
        assert_eq!(replies.iter().filter(|reply| reply.changed).count(), usize::from(differs), "{pgn}");
        if differs {
            let old = before.map(|before| before.moves).unwrap_or_default();
            let kept = old.iter().zip(&seen.moves).take_while(|(old, new)| old == new).count();
            assert_eq!(change(&game).plies as usize, old.len() - kept);
            let kind = if revisions.is_empty() { ChangeKind::Start } else { ChangeKind::Relay };
            assert_eq!((change(&game).kind(), game.relayed), (kind, true));
            watcher.expect(&servers[1], &game, &seen.moves).await;
            revisions.push(game.clone());
        }
        assert_eq!(game.revision as usize, revisions.len());
        before = Some(seen);
        if source.is_complete() && source.shown.result != "*" {
            break;
        }
    }
    revisions
}

async fn a_relayed_game_is_an_import_of_its_last_version(store: Store) {
    let running = [store.serve(&[]), store.serve(&[])];
    let servers = running.each_ref().map(|server| server.games());
    let broadcasts = (0..).zip(whole_games()).map(|(seed, truth)| broadcast(&servers, seed, truth));
    let stories: Vec<_> = stream::iter(broadcasts).buffer_unordered(GAMES_AT_ONCE).collect().await;
    let all = || stories.iter().flatten();
    let is_reopened = |pair: &[Game]| pair[0].outcome.is_some() && pair[1].outcome.is_none();
    assert!(all().any(|game| change(game).plies > 1) && stories.iter().any(|story| story.windows(2).any(is_reopened)));

    let events = servers[0].events(from_start()).await.unwrap();
    for story in &stories {
        let last = story.last().unwrap();
        // Every revision shows the labels of today.
        let today = story.iter().map(|game| Game { labels: last.labels.clone(), ..game.clone() });
        let today: Vec<_> = today.collect();
        assert_eq!(servers[0].timeline(&last.game_id).await, today);

        let own: Vec<_> = events.iter().filter(|event| event.game_id == last.game_id).collect();
        assert_eq!(own.len(), story.len(), "one event for each revision, and none for an unchanged version");
        let mut line = KnownLine::default();
        for (event, game) in own.into_iter().zip(today) {
            let kind = match game.outcome {
                Some(_) => EventKind::Ended,
                None if game.revision == 1 => EventKind::Started,
                None => EventKind::Changed,
            };
            line.apply(event.game.as_ref().unwrap());
            assert_eq!((event.kind(), &event.game), (kind, &Some(Game { legal_moves: Vec::new(), ..game })));
        }
        line.assert_agrees_with(&servers[0].status(&last.game_id).await.unwrap().moves);
    }
}
