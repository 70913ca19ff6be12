use chess_rules::proto::*;
use tokio::task::JoinSet;
use tonic::Code;

use crate::http1::Exchange;
use crate::size;
use crate::support::calls::{Games, assert_fault, end_of, is_transient, move_in, new_game, next_of, rest_of, retrying};
use crate::support::server::connect;
use crate::support::store::Store;
use crate::support::{PATIENCE, free_port};

crate::on_both_stores!(
    a_watch_catches_up_then_follows_to_the_end,
    a_deleted_game_ends_its_watch_though_the_id_is_taken_again,
    a_change_that_nobody_announces_is_still_seen,
    watchers_lose_nothing_through_a_rolling_restart,
    a_crowd_gets_every_revision_in_its_own_form_though_some_of_it_has_stalled,
    one_who_joins_a_crowd_is_not_sent_labels_that_have_been_erased,
);

fn revisions(games: &[Game]) -> Vec<i32> {
    games.iter().map(|game| game.revision).collect()
}

async fn a_watch_catches_up_then_follows_to_the_end(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    let mut states = vec![games.play_out(new_game("g"), "f3").await];
    let watch = other.games().watch("g", 1, false).await.unwrap();
    assert_eq!(revisions(&games.timeline("g").await), [1, 2]);
    assert_fault(games.watch("g", 3, false).await, Code::Aborted, "REVISION_MISMATCH");
    assert_fault(games.watch("unknown", 0, false).await, Code::NotFound, "GAME_NOT_FOUND");
    for text in ["e5", "g4", "Qh4"] {
        states.extend(games.play(move_in("g", text, 0)).await.unwrap().game);
    }
    assert_eq!(rest_of(watch).await.unwrap(), states);
    assert_eq!(rest_of(games.watch("g", 5, false).await.unwrap()).await.unwrap(), []);
}

async fn a_deleted_game_ends_its_watch_though_the_id_is_taken_again(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    server.games().play_out(new_game("g"), "").await;
    let watches =
        [server.games().watch("g", 1, false).await.unwrap(), other.games().watch("g", 1, false).await.unwrap()];
    server.games().delete("g").await.unwrap();
    server.games().play_out(new_game("g"), "e4 e5").await;
    for mut watch in watches {
        assert_fault(next_of(&mut watch).await, Code::NotFound, "GAME_NOT_FOUND");
    }
}

async fn a_change_that_nobody_announces_is_still_seen(store: Store) {
    let server = store.serve(&[]);
    server.games().play_out(new_game("g"), "e4").await;
    let mut watch = server.games().watch("g", 1, false).await.unwrap();
    assert_eq!(next_of(&mut watch).await.unwrap().unwrap().revision, 2);
    store.execute(
        "CREATE TEMP TABLE copy AS SELECT * FROM chess_revisions WHERE revision = 2;
         UPDATE copy SET revision = 3, kind = 'END', result = 'DRAW', ending = 'AGREEMENT', moves = '';
         INSERT INTO chess_revisions SELECT * FROM copy",
    );
    assert_eq!(revisions(&rest_of(watch).await.unwrap()), [3]);
}

async fn a_crowd_gets_every_revision_in_its_own_form_though_some_of_it_has_stalled(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let mut game = games.play_out(StartRequest { ruleset: Ruleset::KingCapture.into(), ..new_game("g") }, "").await;
    let open = async |games: &Games, brief| {
        let request = WatchRequest { game_id: "g".into(), after_revision: 1, brief, ..Default::default() };
        games.stub().watch(request).await.unwrap().into_inner()
    };
    // A small window, so that the server feels the stall.
    let endpoint = tonic::transport::Endpoint::from_shared(format!("http://{}", server.address)).unwrap();
    let slow = Games(endpoint.initial_stream_window_size(100).connect_lazy());
    let mut stalled = Vec::new();
    let mut crowd = Vec::new();
    for number in 0..40 {
        stalled.push(open(&slow, false).await);
        crowd.push(open(&games, number % 2 == 1).await);
    }
    let mut in_json = Exchange::get(&server.address, "/events?game_id=g&after_revision=1").await;

    let mut states = Vec::new();
    for text in ["Nf3", "Nf6", "Ng1", "Ng8"].repeat(6) {
        game = games.play(move_in("g", text, game.revision)).await.unwrap().game.unwrap();
        let board = Board { rows: Vec::new(), pieces: Vec::new(), ..game.board.clone().unwrap() };
        let brief = Game { legal_moves: Vec::new(), board: Some(board), ..game.clone() };
        for (watch, expected) in crowd.iter_mut().zip([&game, &brief].into_iter().cycle()) {
            assert_eq!(next_of(watch).await.unwrap().as_ref(), Some(expected));
        }
        in_json.expect(&format!("id: {}\ndata: {{\"game\":{{\"gameId\":\"g\"", game.revision)).await;
        states.push(game.clone());
    }
    states.extend(games.end(end_of("g", EndReason::Stop, Color::Unspecified)).await.unwrap().game);
    for watch in stalled.into_iter().take(2) {
        assert_eq!(rest_of(watch).await.unwrap(), states);
    }
}

async fn one_who_joins_a_crowd_is_not_sent_labels_that_have_been_erased(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    let named = |name: &str| [("White".to_owned(), name.to_owned())].into();
    games.play_out(StartRequest { labels: named("first"), ..new_game("g") }, "e4 e5").await;
    // So many watchers make the server keep the pages that it has read.
    let mut crowd = Vec::new();
    for _ in 0..200 {
        crowd.push(games.watch("g", 3, false).await.unwrap());
    }
    for name in ["second", "third"] {
        assert!(games.timeline("g").await.iter().all(|game| game.labels != named(name)));
        let change = SetLabelsRequest { game_id: "g".into(), set: named(name), ..Default::default() };
        other.games().stub().set_labels(change).await.unwrap();
        assert!(games.timeline("g").await.iter().all(|game| game.labels == named(name)));
        assert_eq!(next_of(&mut crowd[0]).await.unwrap().unwrap().labels, named(name));
    }
}

/// Resumes wherever it can, and gives the revisions that it was sent.
async fn follow(
    addresses: [String; 2],
    id: String,
    number: usize,
    released: tokio::sync::watch::Receiver<bool>,
) -> Vec<i32> {
    let mut seen = Vec::new();
    let is_stalled = number % 10 == 9;
    // A small window, so that the server feels the stall.
    let endpoints = addresses.map(|address| {
        tonic::transport::Endpoint::from_shared(format!("http://{address}")).unwrap().initial_stream_window_size(1000)
    });
    for endpoint in endpoints.iter().cycle().skip(number % 2) {
        let games = Games(endpoint.connect_lazy());
        let followed = async {
            // A server that is restarting is waited for, so that its watchers come back to it.
            let after = seen.last().copied().unwrap_or(0);
            let mut watch = retrying(|| games.watch(&id, after, false)).await?;
            if is_stalled {
                released.clone().wait_for(|released| *released).await.unwrap();
            }
            while let Some(game) = next_of(&mut watch).await? {
                seen.push(game.revision);
            }
            Ok(())
        };
        match followed.await {
            Ok(()) => break,
            Err(status) => assert!(is_transient(&status), "{status:?}"),
        }
    }
    seen
}

async fn watchers_lose_nothing_through_a_rolling_restart(store: Store) {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let addresses = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let mut servers = addresses.clone().map(|address| store.serve(&["--listen", &address]));
    let ids: Vec<String> = (0..7).map(|number| format!("g{number}")).collect();
    for id in &ids {
        servers[0].games().start(StartRequest { ruleset: Ruleset::KingCapture.into(), ..new_game(id) }).await.unwrap();
    }
    let (release, released) = tokio::sync::watch::channel(false);
    let watchers: JoinSet<_> = (0..size(50, 1000))
        .map(|number| follow(addresses.clone(), ids[number % ids.len()].clone(), number, released.clone()))
        .collect();

    // Each round goes through the server that stays up, while the other restarts.
    let mut revision = 1;
    for restarted in [None, Some(0), Some(1)] {
        let games = Games(connect(&addresses[restarted.map_or(0, |restarted| 1 - restarted)]));
        restarted.inspect(|restarted| servers[*restarted].signal(rustix::process::Signal::TERM));
        for text in ["Nf3", "Nf6", "Ng1", "Ng8"].repeat(10) {
            for id in &ids {
                retrying(|| games.play(move_in(id, text, revision))).await.unwrap();
            }
            revision += 1;
        }
        if let Some(restarted) = restarted {
            release.send_replace(size(1, 0) == 1 || restarted == 1);
            assert!(tokio::task::block_in_place(|| servers[restarted].wait()).success());
            servers[restarted] = store.serve(&["--listen", &addresses[restarted]]);
        }
    }
    for id in &ids {
        servers[0].games().end(end_of(id, EndReason::Stop, Color::Unspecified)).await.unwrap();
    }
    for seen in tokio::time::timeout(PATIENCE, watchers.join_all()).await.unwrap() {
        assert_eq!(seen, (1..=revision + 1).collect::<Vec<_>>());
    }
}
