//! Games in which anything may happen.

use chess_rules::notation::uci;
use chess_rules::proto::*;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::support::calls::{Games, Reply, new_game};
use crate::support::clocks::{Act, control, ms, stage};
use crate::support::positions::{RULESETS, random_game, seeded};

/// In the order of `RULESETS`.
const WIRE_RULESETS: [Ruleset; RULESETS.len()] = [
    Ruleset::Standard,
    Ruleset::Chess960,
    Ruleset::KingCapture,
    Ruleset::Crazyhouse,
    Ruleset::Atomic,
    Ruleset::Antichess,
    Ruleset::Horde,
    Ruleset::ThreeCheck,
    Ruleset::KingOfTheHill,
    Ruleset::RacingKings,
];

/// A call that was accepted, and can be made again.
pub struct Call {
    expected_revision: i32,
    /// The text of a move, since `act` cannot own it.
    text: String,
    act: Act<'static>,
}

impl Call {
    pub async fn make(&self, games: &Games, id: &str) -> Reply<(Game, bool)> {
        let act = match self.act {
            Act::Move(_) => Act::Move(&self.text),
            Act::MoveOfferingDraw(_) => Act::MoveOfferingDraw(&self.text),
            other => other,
        };
        games.act(id, self.expected_revision, act).await
    }
}

pub struct SeededGame {
    pub start: StartRequest,
    pub calls: Vec<Call>,
    game: Game,
    rng: StdRng,
}

impl SeededGame {
    /// Seeds go round the rulesets. `history` is the most plies that it may begin with.
    pub async fn start(games: &Games, seed: u64, history: usize, is_timed: bool) -> Self {
        let mut rng = seeded(seed);
        let place = seed as usize % RULESETS.len();
        let ruleset = RULESETS[place];
        let (initial, mut moves) = random_game(ruleset, history, &mut rng);
        // The last may have ended the game.
        moves.pop();
        let time_control = is_timed.then(|| TimeControl {
            max_lag: ms(100),
            leave_time: ms(30_000).filter(|_| seed.is_multiple_of(2)),
            ..control(&[TimeStage { increment: ms(rng.random_range(1..3) * 1000), ..stage(3_600_000) }])
        });
        let start = StartRequest {
            ruleset: WIRE_RULESETS[place].into(),
            fen: chess_rules::notation::fen(&initial),
            history: moves.iter().map(|played| uci(ruleset, *played)).collect(),
            time_control,
            labels: crate::support::feed::labels(&format!("seed={}", seed % 3)),
            ..new_game(&format!("seeded-{seed}"))
        };
        let game = games.start(start.clone()).await.unwrap().game.unwrap();
        Self { start, calls: Vec::new(), game, rng }
    }

    /// Tries this many calls, of which the rules refuse some.
    pub async fn play(&mut self, games: &Games, calls: usize) {
        for _ in 0..calls {
            let side = *[Color::White, Color::Black].choose(&mut self.rng).unwrap();
            let kind = *[OfferKind::Draw, OfferKind::Takeback].choose(&mut self.rng).unwrap();
            let is_paused = self.game.clock.is_some_and(|clock| clock.paused);
            let act = match self.rng.random_range(0..40) {
                _ if is_paused => Act::Resume,
                0..3 => Act::Offer(side, OfferKind::Takeback),
                3 => Act::MoveOfferingDraw(""),
                4..8 => Act::Answer(side, kind, kind == OfferKind::Takeback && self.rng.random_bool(0.5)),
                8 => Act::TakeBack(self.rng.random_range(1..6)),
                9 => Act::Pause,
                10 => Act::Add(side, self.rng.random_range(-9000..9000)),
                11 => Act::Berserk(side),
                12 => {
                    let label = format!("note={}", self.game.revision);
                    self.game = games.set_labels(&self.game.game_id, &label, "").await.unwrap().game.unwrap();
                    continue;
                }
                _ => Act::Move(""),
            };
            self.try_act(games, act).await;
        }
    }

    pub fn is_over(&self) -> bool {
        self.game.outcome.is_some()
    }

    /// Ends the game, unless the board has, and may overrule it.
    pub async fn finish(&mut self, games: &Games) {
        let endings = [
            Act::End(EndReason::Resignation, Color::White),
            Act::End(EndReason::Desertion, Color::Black),
            Act::End(EndReason::Forfeit, Color::Black),
            Act::End(EndReason::Agreement, Color::Unspecified),
        ];
        let ending = *endings.choose(&mut self.rng).unwrap();
        self.try_act(games, ending).await;
        assert!(self.is_over());
        while self.rng.random_bool(0.3) {
            let result =
                *[GameResult::WhiteWins, GameResult::BlackWins, GameResult::Draw].choose(&mut self.rng).unwrap();
            self.try_act(games, Act::Overrule(result)).await;
        }
    }

    async fn try_act(&mut self, games: &Games, act: Act<'static>) {
        let text = self.game.legal_moves.choose(&mut self.rng).cloned().unwrap_or_default();
        let call = Call { expected_revision: self.game.revision, text, act };
        if let Ok((game, _)) = call.make(games, &self.game.game_id).await {
            self.game = game;
            self.calls.push(call);
        }
    }
}
