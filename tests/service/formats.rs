//! Stores of every released format open whole, and others are refused untouched.

use chess_rules::proto::{EndRequest, EventKind, ListGamesRequest, SetLabelsRequest, WatchGamesRequest};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::Value;
use tonic::Code;

use crate::archive::packing::play_with_subjects;
use crate::archive::seeded_games::SeededGame;
use crate::archive::until_all_are_packed;
use crate::games::play_every_ending;
use crate::support::calls::{Games, assert_fault, move_in, new_game};
use crate::support::clocks::Act;
use crate::support::feed::{labelled, labels};
use crate::support::positions::RULESETS;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    format_1_opens_whole,
    format_2_opens_whole,
    format_3_opens_whole,
    format_4_opens_whole,
    the_sql_of_an_older_server_fails_on_a_migrated_store,
    a_newer_format_is_refused_untouched,
    a_strangers_tables_are_refused_untouched
);

/// A fixture's events and refusals must not expire, however old it gets.
const KEEP_ALL: [&str; 4] = ["--feed-retain", "1000years", "--refusal-retain", "1000years"];

/// Every revision of every game, then its moves. What a position implies is left out, to keep the file small.
async fn contents(games: &Games) -> Vec<Value> {
    let descriptor = DescriptorPool::decode(chess_rules::proto::FILE_DESCRIPTOR_SET)
        .unwrap()
        .get_message_by_name("chessrules.v1.Game")
        .unwrap();
    let mut lines = Vec::new();
    for id in games.list_all(ListGamesRequest::default()).await {
        for mut game in games.timeline(&id).await {
            game.legal_moves.clear();
            game.board = game.board.map(|board| chess_rules::proto::Board { fen: board.fen, ..Default::default() });
            lines.push(
                serde_json::to_value(DynamicMessage::decode(descriptor.clone(), &game.encode_to_vec()[..]).unwrap())
                    .unwrap(),
            );
        }
        lines.push(games.moves(&id).await.into());
    }
    lines
}

/// With `RECORD_FORMAT=n`, first writes the fixture of a new format n.
async fn record(store: &Store, format: u32) {
    play_with_subjects(store).await;
    record_packed(store).await;
    let mut server = store.serve(&[]);
    play_every_ending(&server.games()).await;
    let chess960 = chess_rules::proto::Ruleset::Chess960.into();
    server.games().play_out(chess_rules::proto::StartRequest { ruleset: chess960, ..new_game("random") }, "").await;
    let history = crate::support::calls::words("Nf3 Nf6 Ng1 Ng8");
    server.games().play_out(chess_rules::proto::StartRequest { history, ..new_game("active") }, "Nf3 Nf6 Ng1").await;
    record_timed(&server.games()).await;
    record_relayed_and_berserk(&server.games()).await;
    record_held_up_and_begun_anew(store, &server.games()).await;
    record_checked_in_and_overruled(&server.games()).await;
    record_archive_and_refusals(store, &server.games()).await;
    record_feed(store, format, &server.games()).await;
    let lines: String = contents(&server.games()).await.iter().map(|line| format!("{line}\n")).collect();
    server.stop();
    std::fs::write(store.fixture(format, Some("jsonl")), lines).unwrap();
    match store {
        Store::Sqlite(_) => drop(std::fs::copy(store.location(), store.fixture(format, None)).unwrap()),
        Store::Postgres(cluster) => {
            let dump = cluster.client("pg_dump", &["--no-owner", "--clean", "--if-exists"]);
            // Only the newest psql knows these two commands.
            let portable =
                dump.lines().filter(|line| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict"));
            std::fs::write(store.fixture(format, None), portable.map(|line| format!("{line}\n")).collect::<String>())
                .unwrap();
        }
    }
}

/// A packed game of every ruleset. The packed form must still give these games, whatever becomes of the engine.
async fn record_packed(store: &Store) {
    let mut server = store.serve(&["--pack-after", "0s"]);
    let games = server.games();
    for seed in 0..RULESETS.len() as u64 {
        let mut game = SeededGame::start(&games, seed, 40, seed % 2 == 1).await;
        game.play(&games, 16).await;
        game.finish(&games).await;
    }
    until_all_are_packed(store).await;
    server.stop();
}

/// The cursor, the kind, the game and the revision of each event after `cursor`, or from the start.
async fn events(games: &Games, cursor: &str) -> Vec<String> {
    let request = WatchGamesRequest {
        after_cursor: cursor.to_owned(),
        from_start: cursor.is_empty(),
        until_current: true,
        ..Default::default()
    };
    let mut feed = games.stub().watch_games(request).await.unwrap().into_inner();
    let mut lines = Vec::new();
    while let Some(event) = feed.message().await.unwrap() {
        let revision = event.game.as_ref().map_or(0, |game| game.revision);
        if event.kind() != EventKind::Bookmark {
            lines.push(format!("{} {:?} {} {revision}", event.cursor, event.kind(), event.game_id));
        }
    }
    lines
}

/// Makes the kinds of event that the other games lack, and writes the feed down.
async fn record_feed(store: &Store, format: u32, games: &Games) {
    let label = async |key: &str| {
        let set = [(key.to_owned(), "Tal".to_owned())].into();
        games
            .stub()
            .set_labels(SetLabelsRequest { game_id: "labelled".into(), set, ..Default::default() })
            .await
            .unwrap();
    };
    games.play_out(new_game("labelled"), "e4").await;
    label("White").await;
    games.end(EndRequest { game_id: "labelled".into(), ..Default::default() }).await.unwrap();
    label("Annotator").await;
    games.start(new_game("deleted")).await.unwrap();
    games.delete("deleted").await.unwrap();
    std::fs::write(store.fixture(format, Some("feed")), events(games, "").await.join("\n") + "\n").unwrap();
}

/// No clock is left running: it would run out before the fixture is next opened.
async fn record_timed(games: &Games) {
    use chess_rules::proto::Color::{Black, Unspecified, White};
    use chess_rules::proto::OfferKind::{Draw, Takeback};
    use chess_rules::proto::{EndReason, StartRequest, TimeControl, TimeStage};

    use crate::support::clocks::Act::*;
    use crate::support::clocks::{ms, stage, timed, white_has};

    let stages = vec![
        TimeStage { moves: 2, increment: ms(2000), ..stage(60_000) },
        TimeStage { delay: ms(500), ..stage(30_000) },
    ];
    let control = TimeControl { stages, first_move_time: ms(20_000), max_lag: ms(100), ..white_has(0) };
    let acts = [
        MoveOfferingDraw("Nf3"),
        Answer(Black, Draw, false),
        Offer(White, Takeback),
        Offer(Black, Takeback),
        Move("d4"),
        TakeBack(1),
        Add(Black, -1500),
        Pause,
        Resume,
        Offer(Black, Draw),
        Pause,
    ];
    games.acts(&games.play_out(timed("paused", control), "e4 e5").await, &acts).await;
    let slow = || TimeControl { per_move: ms(86_400_000), ..Default::default() };
    for (id, end) in [("aborted", End(EndReason::Abort, Unspecified)), ("forfeited", End(EndReason::Forfeit, White))] {
        games.acts(&games.play_out(timed(id, slow()), "e4").await, &[end]).await;
    }
    games.start(timed("flagged", white_has(1))).await.unwrap();
    games.to_the_end("flagged").await;
    games
        .start(StartRequest { pgn: "[Termination \"a b\"] [odd \"c\"] 1. e4 1-0".into(), ..new_game("imported") })
        .await
        .unwrap();
}

const WITH_CLOCKS: &str = "[C++ \"kept\"] 1. e4 {[%clk 0:02:59.9]} e5 2. Nf3 {[%clk 0:02:58]} 1-0";
const LAST_RELAYED: &str = "[White \"Away\"] [C++ \"kept\"] 1. e4 {[%clk 1:30:00]} c5 {[%clk 1:29:00]} 2. Nf3 *";

async fn record_relayed_and_berserk(games: &Games) {
    use chess_rules::proto::Color::{Black, White};
    use chess_rules::proto::{EndReason, MoveRequest, StartRequest, TimeControl, TimeStage};

    use crate::support::clocks::{control, ms, stage, timed};

    games.start(StartRequest { pgn: WITH_CLOCKS.into(), ..new_game("with-clocks") }).await.unwrap();
    for pgn in ["[White \"Home\"] 1. e4 *", "[White \"Home\"] 1. e4 {[%clk 1:30:00]} e5 2. Nf3 1-0", LAST_RELAYED] {
        games.relay("relayed", pgn, "").await.unwrap();
    }
    // So much is taken back that the line is stored anew.
    for pgn in [&format!("1. d4 d5 {}*", "Nf3 Nf6 Ng1 Ng8 ".repeat(300)), "1. d4 f5 *", "1. d4 f5 2. c4 1/2-1/2"] {
        games.relay("rewritten", pgn, "").await.unwrap();
    }
    let arena = TimeControl { max_lag: ms(100), ..control(&[TimeStage { increment: ms(1000), ..stage(600_000) }]) };
    games.acts(&games.play_out(timed("berserk", arena), "").await, &[Act::Berserk(White)]).await;
    let moved = games.play(MoveRequest { lag: ms(1), ..move_in("berserk", "e4", 0) }).await.unwrap().game.unwrap();
    games.acts(&moved, &[Act::Berserk(Black), Act::Move("e5"), Act::Pause]).await;
    let no_base_time = control(&[TimeStage { increment: ms(60_000), ..stage(0) }]);
    games
        .acts(&games.play_out(timed("deserted", no_base_time), "e4").await, &[Act::End(EndReason::Desertion, White)])
        .await;
}

/// The check-in comes in a pause, so that it is still good when the fixture is next opened.
async fn record_checked_in_and_overruled(games: &Games) {
    use chess_rules::proto::{CheckInRequest, Color, GameResult, TimeControl};

    use crate::support::clocks::{control, ms, stage, timed};

    let control = TimeControl { leave_time: ms(3000), ..control(&[stage(600_000)]) };
    let game = games.play_out(timed("checked-in", control), "e4").await;
    tokio::time::sleep(std::time::Duration::from_millis(3000)).await;
    games.acts(&game, &[Act::Pause]).await;
    games.stub().check_in(CheckInRequest { game_id: game.game_id, player: Color::Black.into() }).await.unwrap();
    games.acts(&games.play_out(new_game("overruled"), "f3 e5 g4 Qh4#").await, &[Act::Overrule(GameResult::Draw)]).await;
}

const ARCHIVE: &str = "[White \"Morphy, Paul\"] [Event \"Opera\"] 1. e4! {Best.} (1. d4) e5 1-0\n\n\
                       [White \"Home\"] [UTCTime \"12:00:01\"] [C++ \"kept\"] 1. d4 {[%clk 0:03:00]} 0-1\n\n\
                       1. c4 {A repertoire.} (1. Nf3) *\n\n";

async fn record_archive_and_refusals(store: &Store, games: &Games) {
    crate::imports::import(games, ARCHIVE).await;
    games.play_out(crate::importing::import("annotated", "1. e4 {One.} e5 {Two.} *"), "Nf3").await;
    games.play(move_in("annotated", "Ke6", 0)).await.unwrap_err();
    games.until_refusals("annotated", 1).await;
    let unlisted = "SELECT count(*) FROM chess_blocks WHERE changes <> listed_changes";
    crate::support::eventually(async || store.integer(unlisted) == 0).await;
}

async fn record_held_up_and_begun_anew(store: &Store, games: &Games) {
    use crate::support::clocks::{control, stage, timed};

    games.start(timed("held-up", control(&[stage(600_000)]))).await.unwrap();
    let lock = store.lock_games().await;
    let unlocking = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        drop(lock);
    };
    let played = tokio::join!(games.play(move_in("held-up", "e4", 1)), unlocking).0.unwrap();
    games.acts(&played.game.unwrap(), &[Act::Pause]).await;
    for pgn in [
        "[Variant \"Crazyhouse\"] *",
        "[Variant \"Horde\"] *",
        "[Variant \"Horde\"] *",
        "[Variant \"Horde\"] 1. a5 1-0",
    ] {
        games.relay("begun-anew", pgn, "").await.unwrap();
    }
}

async fn opens_whole(store: &Store, format: u32) -> Server {
    if std::env::var("RECORD_FORMAT") == Ok(format.to_string()) {
        record(store, format).await;
    }
    store.restore(format);
    let server = store.serve(&[&KEEP_ALL[..], &["--pack-after", "1000years"]].concat());
    let games = server.games();
    let recorded = std::fs::read_to_string(store.fixture(format, Some("jsonl"))).unwrap();
    let recorded: Vec<Value> = recorded.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(contents(&games).await, recorded);
    let packer = store.serve(&[&KEEP_ALL[..], &["--pack-after", "0s"]].concat());
    until_all_are_packed(store).await;
    drop(packer);
    assert_eq!(contents(&games).await, recorded, "its finished games are packed now");

    // Repetitions, retries and new games go on from there.
    assert!(games.play(move_in("active", "Nf3", 1)).await.unwrap().replayed);
    assert_eq!(games.play(move_in("active", "Ng8", 4)).await.unwrap().game.unwrap().claimable_draws.len(), 1);
    games.play_out(new_game("new"), "e4").await;
    assert_eq!(games.list_all(ListGamesRequest::default()).await[0], "new");
    server
}

async fn format_1_opens_whole(store: Store) {
    let server = opens_whole(&store, 1).await;
    let history = crate::support::calls::words("Nf3 Nf6 Ng1 Ng8");
    assert!(
        server
            .games()
            .start(chess_rules::proto::StartRequest { history, ..new_game("active") })
            .await
            .unwrap()
            .replayed
    );
    assert_eq!(server.games().act("active", 5, Act::TakeBack(3)).await.unwrap().0.last_move.unwrap().san, "Nf3");
}

async fn format_2_opens_whole(store: Store) {
    let server = opens_whole(&store, 2).await;
    assert!(server.games().act("paused", 8, Act::TakeBack(1)).await.unwrap().1);
    let paused = server.games().status("paused").await.unwrap().game.unwrap();
    let played = server.games().acts(&paused, &[Act::Resume, Act::Move("Nc3")]).await;
    assert!(crate::support::clocks::millis(played.clock.unwrap().white) > 80_000, "the second stage has begun");
    assert!(server.games().export("imported").await.unwrap().contains("[Termination \"a b\"]\n[odd \"c\"]"));
}

async fn format_3_opens_whole(store: Store) {
    let server = opens_whole_with_feed_and_relays(&store, 3).await;
    // The store does not know which of its labels were changed, so none is compared, even after another change.
    server.games().set_labels("labelled", "round=1", "").await.unwrap();
    assert!(server.games().start(labelled("labelled", "Black=Anyone")).await.unwrap().replayed);
}

async fn format_4_opens_whole(store: Store) {
    let server = opens_whole_with_feed_and_relays(&store, 4).await;
    let games = server.games();
    assert_fault(games.start(labelled("labelled", "Black=Anyone")).await, Code::AlreadyExists, "GAME_EXISTS");
    assert!(games.timeline("held-up").await.iter().any(|game| game.last_change.as_ref().unwrap().held_up));
    assert!(!games.relay("begun-anew", "[Variant \"Horde\"] 1. a5 1-0", "").await.unwrap().changed);
    assert_eq!(games.timeline("with-subjects-0").await[1].last_change.as_ref().unwrap().subject, "007");
    games.acts(&games.status("checked-in").await.unwrap().game.unwrap(), &[Act::Resume]).await;
    let status = games.status("checked-in").await.unwrap();
    let [desertion, resumed] =
        [status.desertion_time, status.game.unwrap().update_time].map(crate::support::clocks::at);
    assert!(desertion - resumed > 4000, "the check-in was lost");

    let imported = crate::imports::import(&games, ARCHIVE).await;
    assert_eq!(crate::imports::statuses(&imported), [chess_rules::proto::ImportStatus::Known; 3]);
    let by_prefix = ListGamesRequest { label_prefixes: labels("White=Morphy"), ..Default::default() };
    assert_eq!(games.list_all(by_prefix).await, [&*imported[0].game_id]);
    assert!(games.export("annotated").await.unwrap().contains("1. e4 { One. } 1... e5 { Two. } 2. Nf3 *"));
    assert_eq!(games.refusals("annotated").await.unwrap().refusals[0].attempt, "Ke6");
}

async fn opens_whole_with_feed_and_relays(store: &Store, format: u32) -> Server {
    let server = opens_whole(store, format).await;
    let games = server.games();
    let recorded = std::fs::read_to_string(store.fixture(format, Some("feed"))).unwrap();
    let recorded: Vec<_> = recorded.lines().collect();
    assert_eq!(events(&games, "").await[..recorded.len()], recorded);
    let cursor = recorded[10].split(' ').next().unwrap();
    assert_eq!(events(&games, cursor).await[0], recorded[11]);
    assert!(games.start(new_game("labelled")).await.unwrap().replayed, "its labels have changed since");
    assert_eq!(games.status("labelled").await.unwrap().game.unwrap().labels["White"], "Tal");

    let with_clocks = chess_rules::proto::StartRequest { pgn: WITH_CLOCKS.into(), ..new_game("with-clocks") };
    assert!(games.start(with_clocks).await.unwrap().replayed);
    let exported = games.export("with-clocks").await.unwrap();
    assert!(exported.contains("[C++ \"kept\"]") && exported.contains("e4 { [%clk 0:02:59.9] }"), "{exported}");
    assert!(!games.relay("relayed", LAST_RELAYED, "").await.unwrap().changed);
    let labels = [("White".to_owned(), "Home".to_owned())].into();
    let of_home = WatchGamesRequest { labels, ..crate::support::feed::from_start() };
    let passed = crate::support::feed::outlines(&games.events(of_home).await.unwrap());
    assert!(passed.contains(&"CHANGED relayed 3".into()) && !passed.contains(&"ENDED relayed 2".into()), "{passed:?}");
    let clock = games.act("berserk", 6, Act::TakeBack(2)).await.unwrap().0.clock.unwrap();
    assert_eq!([clock.white, clock.black].map(crate::support::clocks::millis), [300_000; 2]);
    server
}

/// Each statement of an older release that reads or changes a game names one of these columns.
async fn the_sql_of_an_older_server_fails_on_a_migrated_store(store: Store) {
    opens_whole(&store, 1).await;
    assert_has_no_column(&store, "chess_revisions", "recent_moves").await;
    assert_has_no_column(&store, "chess_revisions", "claim_draw").await;
    assert_has_no_column(&store, "chess_revisions", "claims_draw").await;
    assert_has_no_column(&store, "chess_games", "ended").await;
    assert_has_no_column(&store, "chess_games", "kept_tags").await;
}

async fn assert_has_no_column(store: &Store, table: &str, column: &str) {
    let sql = &format!("SELECT {column} FROM {table}");
    let error = match store {
        Store::Sqlite(_) => rusqlite::Connection::open(store.location()).unwrap().prepare(sql).unwrap_err().to_string(),
        Store::Postgres(cluster) => {
            format!("{:?}", crate::support::postgres::outsider(&cluster.url()).await.prepare(sql).await.unwrap_err())
        }
    };
    assert!(error.contains(column), "{error}");
}

fn assert_refused_untouched(store: &Store, named: &str) {
    let state = || match store {
        Store::Sqlite(folder) => {
            folder.path().read_dir().unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
        }
        Store::Postgres(cluster) => cluster
            .client("pg_dump", &[])
            .lines()
            .filter(|line| !line.contains("restrict "))
            .collect::<String>()
            .into_bytes(),
    };
    let before: Vec<u8> = state();
    let said = Server::refusal(&mut Server::command(&["--store", &store.location()]));
    assert!(said.contains("--store") && said.contains(named), "{said}");
    assert!(state() == before);
}

async fn a_newer_format_is_refused_untouched(store: Store) {
    store.serve(&[]).stop();
    store.execute(if matches!(store, Store::Sqlite(_)) {
        "PRAGMA user_version = 99"
    } else {
        "UPDATE chess_format SET version = 99"
    });
    assert_refused_untouched(&store, "format 99");
}

async fn a_strangers_tables_are_refused_untouched(store: Store) {
    store.execute("CREATE TABLE chess_games (theirs TEXT)");
    assert_refused_untouched(&store, "left as it is");
}

#[test]
fn a_file_that_is_no_database_is_refused_untouched() {
    for content in ["x", "1. e4 e5 *\n", &"long ".repeat(2000)] {
        let store = Store::sqlite();
        std::fs::write(store.location(), content).unwrap();
        assert_refused_untouched(&store, "not a chess-rules database");
    }
}
