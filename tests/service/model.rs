//! Random changes with lost replies, against a model that shares no code with the server.
//!
//! The model takes each revision's `update_time` from the server, and shakmaty is its board.

use std::time::Duration;

use chess_rules::proto::Color::{Black, White};
use chess_rules::proto::*;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Position as _};
use tokio::task::JoinSet;

use crate::size;
use crate::support::calls::{Games, fault, new_game};
use crate::support::clocks::{Act, at, change, millis, ms, stage, timed};
use crate::support::positions::seeded;
use crate::support::store::Store;

crate::on_both_stores!(the_server_agrees_with_the_model);

const HOUR: i64 = 3_600_000;

fn other(side: Color) -> Color {
    if side == White { Black } else { White }
}

fn index(side: Color) -> usize {
    usize::from(side == Black)
}

/// A position as it arose.
#[derive(Clone, Default)]
struct Node {
    board: Chess,
    uci: String,
    left: [i64; 2],
    is_berserk: [bool; 2],
}

#[derive(Clone, Default)]
struct Model {
    control: Option<TimeControl>,
    line: Vec<Node>,
    left: [i64; 2],
    /// Of the turn under way.
    elapsed: i64,
    time: i64,
    is_paused: bool,
    is_over: bool,
    is_berserk: [bool; 2],
    /// By kind.
    offers: [Option<Color>; 2],
}

impl Model {
    fn ply(&self) -> usize {
        self.line.len() - 1
    }

    fn turn(&self) -> Color {
        [White, Black][self.ply() % 2]
    }

    /// The stage of a side's move with this number, from 0, and whether that move is its first.
    fn stage(&self, side: Color, number: usize) -> (TimeStage, bool) {
        let Some(control) = &self.control else { return Default::default() };
        let stages =
            if side == Black && !control.black_stages.is_empty() { &control.black_stages } else { &control.stages };
        let moves = |stage: &TimeStage| if stage.moves == 0 { 1000 } else { stage.moves };
        let mut all = stages
            .iter()
            .chain(stages.last().into_iter().cycle())
            .flat_map(|stage| (0..moves(stage)).map(|place| (*stage, place == 0)));
        all.nth(number).unwrap_or((TimeStage { time: control.per_move, ..Default::default() }, false))
    }

    fn first_move_time(&self) -> Option<i64> {
        self.control.as_ref()?.first_move_time.filter(|_| self.ply() < 2).map(|time| millis(Some(time)))
    }

    fn delay(&self) -> i64 {
        millis(self.stage(self.turn(), self.ply() / 2).0.delay)
    }

    fn charge(&self) -> i64 {
        if self.first_move_time().is_some() { 0 } else { (self.elapsed - self.delay()).max(0) }
    }

    /// `None` unless the side plays by one stage. No control here has too little time to halve.
    fn berserk_penalty(&self, side: Color) -> Option<i64> {
        let control = self.control.as_ref()?;
        let has_odds = side == Black && !control.black_stages.is_empty();
        let stages = if has_odds { &control.black_stages } else { &control.stages };
        (stages.len() == 1).then(|| millis(stages[0].time) / 2)
    }

    fn clock(&self) -> Option<Clock> {
        let mut left = self.left;
        let mover = index(self.turn());
        let ticks = !self.is_paused && !self.is_over;
        let deadline = self.time - self.elapsed + self.first_move_time().unwrap_or(left[mover] + self.delay());
        left[mover] -= self.charge();
        self.control.as_ref().map(|_| Clock {
            white: ms(left[0]),
            black: ms(left[1]),
            running: if ticks && self.first_move_time().is_none() { self.turn().into() } else { 0 },
            deadline: ms(deadline)
                .filter(|_| ticks)
                .map(|time| prost_types::Timestamp { seconds: time.seconds, nanos: time.nanos }),
            paused: self.is_paused && !self.is_over,
            white_berserk: self.is_berserk[0],
            black_berserk: self.is_berserk[1],
        })
    }

    fn play(&mut self, text: &str, offers_draw: bool) {
        let mover = self.turn();
        let number = self.ply() / 2;
        let mut board = self.line[self.ply()].board.clone();
        board.play_unchecked(text.parse::<shakmaty::uci::UciMove>().unwrap().to_move(&board).unwrap());
        let has_none = self.first_move_time().is_some() || self.is_berserk[index(mover)];
        let increment = if has_none { 0 } else { millis(self.stage(mover, number).0.increment) };
        let (next, begins) = self.stage(mover, number + 1);
        self.left[index(mover)] += increment + if begins { millis(next.time) } else { 0 } - self.charge();
        if let Some(time) = self.control.as_ref().and_then(|control| control.per_move) {
            self.left[index(mover)] = millis(Some(time));
        }
        self.is_over = board.is_game_over();
        self.line.push(Node { board, uci: text.to_owned(), left: self.left, is_berserk: self.is_berserk });
        let stands = self.offers[0] == Some(mover) || offers_draw && self.ply() >= 2;
        self.offers = [stands.then_some(mover), None];
        self.elapsed = 0;
    }

    fn undo(&mut self, plies: usize) -> Result<ChangeKind, &'static str> {
        self.line.truncate(self.ply().checked_sub(plies).ok_or("NOTHING_TO_TAKE_BACK")? + 1);
        let Node { left, is_berserk, .. } = self.line[self.ply()];
        self.left = left;
        for side in [White, Black] {
            if self.is_berserk[index(side)] != is_berserk[index(side)] {
                self.left[index(side)] -= self.berserk_penalty(side).unwrap();
            }
        }
        self.elapsed = 0;
        self.offers = [None; 2];
        Ok(ChangeKind::Takeback)
    }

    /// `Unspecified` if there is nothing to do.
    fn apply(&mut self, act: Act<'_>, time: i64) -> Result<ChangeKind, &'static str> {
        self.elapsed += if self.is_paused { 0 } else { time - self.time };
        self.time = time;
        let turn = self.turn();
        let back_to = |asker| if asker == turn { 2 } else { 1 };
        let offered = |kind: OfferKind| self.offers[kind as usize - 1];
        Ok(match act {
            Act::Overrule(_) => return Err("GAME_NOT_OVER"),
            Act::Move(_) | Act::MoveOfferingDraw(_) if self.is_paused => return Err("CLOCK_PAUSED"),
            Act::Move(text) | Act::MoveOfferingDraw(text) => {
                self.play(text, act == Act::MoveOfferingDraw(text));
                ChangeKind::Move
            }
            Act::Offer(side, kind) | Act::Answer(side, kind, true) if offered(kind) == Some(other(side)) => {
                if kind == OfferKind::Takeback {
                    return self.undo(back_to(other(side)));
                }
                self.is_over = true;
                ChangeKind::End
            }
            Act::Offer(side, kind) if offered(kind) == Some(side) => ChangeKind::Unspecified,
            Act::Offer(_, OfferKind::Draw) if self.ply() < 2 => return Err("TOO_EARLY"),
            Act::Offer(side, OfferKind::Takeback) if self.ply() < back_to(side) => return Err("NOTHING_TO_TAKE_BACK"),
            Act::Offer(side, kind) => {
                self.offers[kind as usize - 1] = Some(side);
                ChangeKind::Offer
            }
            Act::Answer(side, kind, _) if offered(kind) != Some(other(side)) => return Err("NO_OFFER"),
            Act::Answer(_, kind, _) => {
                self.offers[kind as usize - 1] = None;
                ChangeKind::Decline
            }
            Act::TakeBack(plies) => self.undo(plies as usize)?,
            Act::End(..) => unreachable!(),
            _ if self.control.is_none() => return Err("NO_CLOCK"),
            Act::Add(side, time) => {
                self.left[index(side)] += time;
                ChangeKind::Clock
            }
            Act::Berserk(side) if self.is_berserk[index(side)] => ChangeKind::Unspecified,
            Act::Berserk(side) => {
                let penalty = self.berserk_penalty(side).ok_or("INVALID_FIELD")?;
                if self.ply() > index(side) {
                    return Err("TOO_LATE");
                }
                self.left[index(side)] -= penalty;
                self.is_berserk[index(side)] = true;
                ChangeKind::Clock
            }
            _ if self.is_paused == (act == Act::Pause) => ChangeKind::Unspecified,
            Act::Pause | Act::Resume => {
                self.is_paused = !self.is_paused;
                ChangeKind::Clock
            }
        })
    }

    fn check(&self, game: &Game) {
        let node = &self.line[self.ply()];
        let fen = shakmaty::fen::Fen::from_position(&node.board, EnPassantMode::Legal).to_string();
        let offers = self.offers.map(|side| side.filter(|_| !self.is_over).unwrap_or_default());
        assert_eq!((&game.board.as_ref().unwrap().fen, game.outcome.is_some()), (&fen, self.is_over));
        assert_eq!((game.clock, [game.draw_offer(), game.takeback_offer()]), (self.clock(), offers));
        let last = game.last_move.clone().unwrap_or_default();
        let left =
            self.control.as_ref().filter(|_| self.ply() > 0).and_then(|_| ms(node.left[index(other(self.turn()))]));
        assert_eq!((game.ply as usize, &last.uci, last.clock), (self.ply(), &node.uci, left));
    }
}

fn random_control(rng: &mut StdRng) -> Option<TimeControl> {
    let mut stages = |least| {
        let count = rng.random_range(least..4);
        let stage = |place| TimeStage {
            moves: rng.random_range(i32::from(place + 1 < count)..4),
            increment: ms(rng.random_range(0..3000)),
            delay: ms(rng.random_range(0..12)),
            ..stage(rng.random_range(HOUR..2 * HOUR))
        };
        (0..count).map(stage).collect()
    };
    let staged = TimeControl { stages: stages(1), black_stages: stages(0), ..Default::default() };
    let first_move_time = ms(HOUR).filter(|_| rng.random_bool(0.4));
    match rng.random_range(0..6) {
        0 => None,
        1 => Some(TimeControl { per_move: ms(HOUR), first_move_time, ..Default::default() }),
        _ => Some(TimeControl { first_move_time, ..staged }),
    }
}

fn random_act<'a>(rng: &mut StdRng, legal: &'a str) -> Act<'a> {
    let side = *[White, Black].choose(rng).unwrap();
    let kind = if rng.random_bool(0.25) { OfferKind::Draw } else { OfferKind::Takeback };
    match rng.random_range(0..28) {
        0..12 => Act::Move(legal),
        12 => Act::MoveOfferingDraw(legal),
        13..16 => Act::Offer(side, kind),
        16..18 => Act::Answer(side, kind, rng.random_bool(0.5)),
        18 => Act::TakeBack(rng.random_range(1..4)),
        19 => Act::Add(side, [-9000, 1, 15_000][rng.random_range(0..3)]),
        20 => Act::Pause,
        21..24 => Act::Resume,
        _ => Act::Berserk(side),
    }
}

/// The model knows no hold-ups, which a busy machine can cause at any moment. A game that has had one is played again.
async fn play_until_undisturbed(servers: [Games; 2], seed: u64) {
    for attempt in 0..5 {
        let id = format!("{seed}-{attempt}");
        let Err(failure) = tokio::spawn(play(servers.clone(), id.clone(), seed)).await else { return };
        if !servers[0].timeline(&id).await.iter().any(|game| change(game).held_up) {
            std::panic::resume_unwind(failure.into_panic());
        }
    }
    panic!("{seed}: it was held up every time");
}

async fn play(servers: [Games; 2], id: String, seed: u64) {
    let mut rng = seeded(seed);
    let mut model = Model { control: random_control(&mut rng), ..Default::default() };
    let mut game = servers[0]
        .play_out(model.control.clone().map_or_else(|| new_game(&id), |control| timed(&id, control)), "")
        .await;
    model.time = at(game.update_time);
    model.left = [White, Black].map(|side| millis(model.stage(side, 0).0.time));
    model.line.push(Node { left: model.left, ..Default::default() });
    // The revision that each change made is its place here, plus two.
    let mut story = Vec::<(String, Game)>::new();
    let mut last_loud = 1;
    // The model as it was at each revision, from the first.
    let mut past = vec![model.clone()];
    while !model.is_over && story.len() < 80 {
        model.check(&game);
        let legal = model.line[model.ply()]
            .board
            .legal_moves()
            .choose(&mut rng)
            .unwrap()
            .to_uci(CastlingMode::Standard)
            .to_string();
        let act = random_act(&mut rng, &legal);
        let server = servers.choose(&mut rng).unwrap();
        // A caller may have missed quiet revisions, but to send one of those again would be a retry.
        let name = format!("{act:?}");
        let stale = rng.random_range(last_loud..=game.revision);
        let expected =
            if story[stale as usize - 1..].iter().any(|(earlier, _)| *earlier == name) { game.revision } else { stale };
        // A call that had nothing to do at its revision may be a retry, so it does nothing now either.
        if past[expected as usize - 1].clone().apply(act, model.time) == Ok(ChangeKind::Unspecified) {
            assert_eq!(server.act(&id, expected, act).await.unwrap(), (game.clone(), true), "{seed}: {act:?}");
            continue;
        }
        // Only a call that will be made is cut off. Any other could arrive late, and act on a later revision.
        let is_lost = rng.random_bool(0.2)
            && model.clone().apply(act, model.time).is_ok_and(|kind| kind != ChangeKind::Unspecified);
        if is_lost {
            let _ =
                tokio::time::timeout(Duration::from_millis(rng.random_range(0..4)), servers[0].act(&id, expected, act))
                    .await;
        }
        let reply = server.act(&id, expected, act).await;
        let mut next = model.clone();
        match next.apply(act, reply.as_ref().map_or(model.time, |(game, _)| at(game.update_time))) {
            Ok(ChangeKind::Unspecified) => assert_eq!(reply.unwrap(), (game.clone(), true), "{seed}: {act:?}"),
            Err(reason) => assert_eq!(fault(reply).1, reason, "{seed}: {act:?}"),
            Ok(kind) => {
                let (made, replayed) = reply.unwrap_or_else(|status| panic!("{seed}: {act:?}: {status}"));
                assert!(
                    made.revision == game.revision + 1 && change(&made).kind() == kind && (is_lost || !replayed),
                    "{seed}: {act:?}"
                );
                last_loud =
                    if matches!(kind, ChangeKind::Move | ChangeKind::Takeback) { made.revision } else { last_loud };
                model = next;
                past.push(model.clone());
                game = made;
                story.push((name, game.clone()));
            }
        }
    }
    model.check(&game);
    assert!(servers[1].timeline(&id).await[1..].iter().eq(story.iter().map(|(_, game)| game)), "{seed}");
    assert!(servers[1].moves(&id).await.iter().eq(model.line[1..].iter().map(|node| &node.uci)), "{seed}");
}

async fn the_server_agrees_with_the_model(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    for round in 0..size(1, 20) as u64 {
        let games: JoinSet<_> = (0..32)
            .map(|seed| play_until_undisturbed(servers.each_ref().map(|server| server.games()), 32 * round + seed))
            .collect();
        games.join_all().await;
    }
}
