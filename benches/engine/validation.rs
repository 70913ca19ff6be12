//! FEN and UCI in; SAN, FEN and whether the game is over out.

use std::hint::black_box;

use chess_rules::engine::{Game, Ruleset};
use chess_rules::notation::{fen, parse_fen, parse_move, san, uci};
use shakmaty::FromSetup;

use crate::Race;
use crate::positions::played_positions;

type Verdict = Option<(String, String, bool)>;
type Validate = fn(Ruleset, &str, &str) -> Verdict;

fn ours(ruleset: Ruleset, position: &str, text: &str) -> Verdict {
    let mut game = Game::new(parse_fen(ruleset, position).ok()?);
    let legal = parse_move(game.position(), text).ok()?;
    let san = san(game.position(), legal);
    game.play(legal);
    Some((san, fen(game.position()), game.outcome().is_some()))
}

fn with_shakmaty<P: FromSetup + shakmaty::Position>(_: Ruleset, position: &str, text: &str) -> Verdict {
    let mut position: P =
        position.parse::<shakmaty::fen::Fen>().ok()?.into_position(shakmaty::CastlingMode::Standard).ok()?;
    let legal = text.parse::<shakmaty::uci::UciMove>().ok()?.to_move(&position).ok()?;
    let mut san = String::with_capacity(8);
    let mut after = String::with_capacity(96);
    shakmaty::san::SanPlus::from_move_and_play_unchecked(&mut position, legal).append_to_string(&mut san);
    shakmaty::fen::Fen::from_position(&position, shakmaty::EnPassantMode::Legal).append_to_string(&mut after);
    Some((san, after, position.is_game_over()))
}

fn with_cozy_chess(_: Ruleset, position: &str, text: &str) -> Verdict {
    let mut board: cozy_chess::Board = position.parse().ok()?;
    let legal = cozy_chess::util::parse_uci_move(&board, text).ok().filter(|parsed| board.is_legal(*parsed))?;
    let san = cozy_chess::util::display_san_move(&board, legal).to_string();
    board.play_unchecked(legal);
    Some((san, board.to_string(), board.status() != cozy_chess::GameStatus::Ongoing))
}

fn race_of(ruleset: Ruleset, contenders: &[(&'static str, Validate)]) -> Race {
    let case = |(position, played)| (fen(&position), uci(ruleset, played));
    let cases: &[(String, String)] = played_positions(ruleset, 1).map(case).take(10_000).collect::<Vec<_>>().leak();
    // cozy-chess writes an en passant square after every double step. shakmaty writes a pawn's drop without its P, and
    // has its own order in a pocket.
    let comparable = |(san, after, is_over): (String, String, bool)| {
        let mut fields: Vec<String> = after.split([' ', '[', ']']).map(String::from).collect();
        if ruleset == Ruleset::Standard {
            fields.remove(3);
        } else if ruleset == Ruleset::Crazyhouse {
            let mut pocket: Vec<char> = fields[1].chars().collect();
            pocket.sort_unstable();
            fields[1] = pocket.into_iter().collect();
        }
        (san.trim_start_matches('P').to_owned(), fields, is_over)
    };
    for ((name, validate), (position, text)) in
        contenders.iter().flat_map(|each| cases.iter().map(move |case| (each, case)))
    {
        let [theirs, ours] = [*validate, ours].map(|validate| validate(ruleset, position, text).map(comparable));
        assert_eq!(theirs, ours, "{name}: {text} in {position}");
    }
    let over_cases = |validate: Validate| -> Box<dyn Fn() -> u64> {
        Box::new(move || {
            cases.iter().map(|(position, text)| u64::from(black_box(validate(ruleset, position, text)).is_some())).sum()
        })
    };
    Race {
        name: format!("validation {ruleset:?}"),
        items: cases.len() as u64,
        contenders: contenders.iter().map(|(name, validate)| (*name, over_cases(*validate))).collect(),
    }
}

pub fn race() -> Race {
    let with_shakmaty = with_shakmaty::<shakmaty::Chess>;
    race_of(Ruleset::Standard, &[("chess-rules", ours), ("shakmaty", with_shakmaty), ("cozy-chess", with_cozy_chess)])
}

pub fn race_in<P: FromSetup + shakmaty::Position>(ruleset: Ruleset) -> Race {
    race_of(ruleset, &[("chess-rules", ours), ("shakmaty", with_shakmaty::<P>)])
}
