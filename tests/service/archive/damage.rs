//! Damage stays with the game that has it, packed or not.

use chess_rules::proto::*;
use tonic::Code;

use super::{Packer, unpacked_games, until_all_are_packed};
use crate::support::calls::{new_game, rest_of};
use crate::support::eventually;
use crate::support::feed::{from_start, outlines};
use crate::support::store::Store;

crate::on_both_stores!(a_damaged_game_is_left_as_it_is, a_damaged_segment_spoils_its_own_game_alone);

const MATE: &str = "f3 e5 g4 Qh4#";

async fn a_damaged_game_is_left_as_it_is(store: Store) {
    let damage = [
        "UPDATE chess_revisions SET base_fen = 'x' WHERE revision = 2 AND game =",
        "UPDATE chess_revisions SET window_moves = 'a1a8' WHERE revision = 3 AND game =",
        "UPDATE chess_revisions SET details = 'unknown=1' WHERE revision = 4 AND game =",
        "DELETE FROM chess_revisions WHERE revision = 1 AND game =",
        "DELETE FROM chess_revisions WHERE revision = 3 AND game =",
        "DELETE FROM chess_revisions WHERE revision = 5 AND game =",
        "UPDATE chess_games SET labels = '{' WHERE key =",
        "UPDATE chess_games SET end_time = 1 WHERE key =",
    ];
    let server = store.serve(&[]);
    for (key, sql) in (1..).zip(damage) {
        server.games().play_out(new_game(&key.to_string()), MATE).await;
        store.execute(&format!("{sql} {key}"));
    }
    let rows = store.integer("SELECT count(*) FROM chess_revisions");
    let packer = Packer::start(&store, &[]);
    // The second game is packed by a later sweep, which must not complain again.
    for count in 1..=2 {
        server.games().play_out(new_game(&format!("sound-{count}")), MATE).await;
        eventually(async || packer.count() == count).await;
    }
    assert_eq!(unpacked_games(&store), damage.len() as i64);
    assert_eq!(store.integer("SELECT count(*) FROM chess_revisions"), rows);
    assert_eq!(packer.server.lines("left a damaged or oversized game unpacked").len(), damage.len());
}

async fn a_damaged_segment_spoils_its_own_game_alone(store: Store) {
    let packer = Packer::start(&store, &[]);
    let games = packer.server.games();
    let damaged = ["cut", "swapped", "lost"];
    for id in damaged.into_iter().chain(["sound"]) {
        games.play_out(new_game(id), MATE).await;
    }
    until_all_are_packed(&store).await;
    store.execute(
        "UPDATE chess_segments SET bytes = substr(bytes, 1, 40) WHERE game = 1;
         UPDATE chess_segments SET bytes = (SELECT bytes FROM chess_segments WHERE game = 4) WHERE game = 2;
         DELETE FROM chess_segments WHERE game = 3",
    );
    let page = games.list(ListGamesRequest::default()).await.unwrap();
    assert_eq!((page.games.len(), page.damaged_game_ids), (1, vec!["lost".into(), "swapped".into(), "cut".to_owned()]));
    let events = outlines(&games.events(from_start()).await.unwrap());
    assert!(events.contains(&"ENDED cut".into()) && events.contains(&"ENDED sound 5".into()), "{events:?}");
    for id in damaged {
        let watched = async { rest_of(games.watch(id, 0, true).await?).await };
        for status in
            [games.status(id).await.unwrap_err(), games.export(id).await.unwrap_err(), watched.await.unwrap_err()]
        {
            assert!(status.code() == Code::DataLoss && status.message().contains(id), "{status:?}");
        }
        games.delete(id).await.unwrap();
    }
    assert_eq!(games.moves("sound").await.len(), 4);
}
