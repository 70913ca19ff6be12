//! The model is worth something only if it fails on a broken feed. These tests break a real store's batches.

use std::time::Instant;

use chess_rules::proto::EventKind::{Changed, Labelled, Started};

use super::history::{CatchUp, Event};
use super::model::{Violation, check};
use super::newest_batch;
use super::workload::{Workload, whole_feed};
use crate::support::calls::new_game;
use crate::support::store::Store;

crate::on_both_stores!(the_model_names_each_way_of_breaking_a_feed);

/// An event is stored as ten bytes, of which the first is its kind.
const HEX_DIGITS: usize = 20;

/// In hex, the stored events of the batches from this number on. None may be a deletion.
fn stored_events(store: &Store, first_batch: i64) -> Vec<String> {
    let hex = if matches!(store, Store::Sqlite(_)) { "hex(events)" } else { "encode(events, 'hex')" };
    let all = store.texts(&format!("SELECT {hex} FROM chess_batches WHERE number >= {first_batch} ORDER BY number"));
    all.concat().as_bytes().chunks(HEX_DIGITS).map(|event| String::from_utf8(event.to_vec()).unwrap()).collect()
}

/// Makes that batch the last, with these events in it.
fn replace_from(store: &Store, batch: i64, hex: &str) {
    let bytes = if matches!(store, Store::Sqlite(_)) { format!("x'{hex}'") } else { format!("decode('{hex}', 'hex')") };
    store.execute(&format!(
        "BEGIN; UPDATE chess_batches SET events = {bytes} WHERE number = {batch};
         DELETE FROM chess_batches WHERE number > {batch};
         UPDATE chess_feed SET number = {batch}, mark = (SELECT mark FROM chess_batches WHERE number = {batch}); COMMIT"
    ));
}

async fn the_model_names_each_way_of_breaking_a_feed(store: Store) {
    let servers = [store.serve(&[])];
    let games = servers[0].games();
    let mut workload = Workload::start("g", &servers);
    workload.advance(50).await;
    workload.stop_writers().await;
    games.bookmark().await;
    let first_batch = newest_batch(&store) + 1;

    // The feed ends in three changes made one after another, and then two whose calls overlap.
    let [start, first_move, other_start] = [("a", Started, 1), ("a", Changed, 2), ("b", Started, 1)]
        .map(|(id, kind, revision)| Event::new(id, kind, revision));
    for event in [&start, &first_move, &other_start] {
        workload.change(&games, event).await;
    }
    let [outer, inner] = ["c", "d"].map(|id| Event::new(id, Started, 1));
    workload.begin_call(&outer);
    games.start(new_game("c")).await.unwrap();
    workload.change(&games, &inner).await;
    workload.acknowledge(&outer);

    let sound = workload.finish().await;
    let fates = sound.fates(&games, |call| call.acknowledged.is_some()).await;
    let mut stored = stored_events(&store, first_batch);
    assert_eq!(stored.len(), 5);
    // A change of labels that nobody asked for, at the revision of the move.
    stored.push(format!("04{}", &stored[1][2..]));

    let cases: [(&[usize], _); 7] = [
        (&[0, 1, 2, 3, 4], Ok(())),
        (&[0, 2, 3, 4], Err(Violation::Missing(first_move.clone()))),
        (&[0, 1, 1, 2, 3, 4], Err(Violation::Doubled(first_move.clone()))),
        (&[0, 1, 5, 2, 3, 4], Err(Violation::Invented(Event::new("a", Labelled, 2)))),
        (&[1, 0, 2, 3, 4], Err(Violation::RevisionFell(start))),
        (&[0, 2, 1, 3, 4], Err(Violation::Overtaken(first_move))),
        (&[0, 1, 2, 4, 3], Err(Violation::TwoOrders(inner.clone()))),
    ];
    for (order, verdict) in cases {
        replace_from(&store, first_batch, &order.iter().map(|place| stored[*place].as_str()).collect::<String>());
        let mut history = sound.clone();
        history.readings.push(whole_feed(&games).await);
        assert_eq!(check(&history, &fates), verdict, "{order:?}");
    }

    // A call with `until_current` closes while the last event is kept from it, and that event comes afterwards.
    replace_from(&store, first_batch, &stored[..4].concat());
    let early = CatchUp { began: Instant::now(), events: whole_feed(&games).await.received.len() };
    replace_from(&store, first_batch, &stored[..5].concat());
    let mut reading = whole_feed(&games).await;
    reading.catch_ups.push(early);
    let mut history = sound;
    history.readings.push(reading);
    assert_eq!(check(&history, &fates), Err(Violation::NotCaughtUp(inner)));
}
