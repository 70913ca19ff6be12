use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const INITIAL: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

/// Knights that go out and back, on a clock of three minutes and two seconds, with seeded times.
fn timed_game(plies: usize) -> Vec<WholeRevision> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut banked = [180_000; 2];
    let details = "clock=180000,180000,0,0,0,0,0".to_owned();
    let mut row =
        FrozenRow { number: 1, kind: "START".into(), base_fen: INITIAL.into(), details, ..Default::default() };
    let mut revisions = vec![WholeRevision { row: row.clone(), moves: String::new() }];
    for (ply, played) in ["g1f3", "g8f6", "f3g1", "f6g8"].into_iter().cycle().take(plies).enumerate() {
        let charged = rng.random_range(100..4000);
        banked[ply % 2] += 2000 - charged;
        let [white, black] = banked;
        let moves = format!("{},{}", ply / 2 + 1, ply.div_ceil(2));
        row.details = format!("clock={white},{black},{moves},0,0,0 moved={} charged={charged}", banked[ply % 2]);
        row.number += 1;
        row.ply += 1;
        row.time += charged * 1000;
        row.kind = "MOVE".to_owned();
        row.player = ["WHITE", "BLACK"][ply % 2].to_owned();
        row.window_moves = format!("{} {played}", row.window_moves).trim_start().to_owned();
        revisions.push(WholeRevision { row: row.clone(), moves: played.to_owned() });
    }
    revisions
}

#[test]
fn a_clock_costs_no_more_than_the_times_of_its_moves() {
    let [short, long] = [20, 120].map(|plies| pack(&timed_game(plies)).unwrap().len());
    assert!(long - short <= 100 * 2 + 10, "{short} bytes, and {long}");
}

#[test]
fn rows_that_would_not_come_back_the_same_are_not_packed() {
    let changes: [fn(&mut WholeRevision); 10] = [
        |revision| revision.row.number += 1,
        |revision| revision.row.time = -1,
        |revision| revision.row.trace_id = "ABC".into(),
        |revision| revision.row.caller = "two\nlines".into(),
        |revision| revision.row.details = "moved=007".into(),
        |revision| revision.row.details = "moved=# lag=1".into(),
        |revision| revision.row.base_fen = INITIAL.replace("8/8", "44/8"),
        |revision| revision.row.base_fen = "no position".into(),
        |revision| revision.row.window_moves += " ",
        |revision| revision.moves = "e2e9".into(),
    ];
    for (place, change) in changes.into_iter().enumerate() {
        let mut revisions = timed_game(4);
        change(&mut revisions[2]);
        assert!(pack(&revisions).is_none(), "change {place}");
    }
    assert!(pack(&[]).is_none());
}

#[test]
fn any_flipped_bit_and_any_cut_is_found() {
    let segment = pack(&timed_game(10)).unwrap();
    for bit in 0..8 * segment.len() {
        let mut damaged = segment.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(unpack(&damaged, |_| {}).is_err());
        assert!(unpack(&segment[..bit / 8], |_| {}).is_err());
    }
}

/// The long form of this is the fuzz target `packed`.
#[test]
fn no_bytes_behind_a_true_checksum_make_it_panic() {
    let mut rng = StdRng::seed_from_u64(1);
    let segment = pack(&timed_game(30)).unwrap();
    let mut streams = Vec::new();
    streams::open(&segment, &mut streams).unwrap();
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut changed = streams.clone();
        for _ in 0..rng.random_range(1..4) {
            changed[rng.random_range(0..streams.len())] = rng.random();
        }
        let noise: Vec<u8> = (0..200).map(|_| rng.random()).collect();
        let segment = streams::seal(&noise, &changed, true).unwrap();
        accepted += usize::from(unpack(&segment, |revision| drop(revision.whole())).is_ok());
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}
