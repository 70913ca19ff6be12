//! The schema's values in plain words, and a person's words as a move.

use super::clocks;
use crate::proto::{self, Board, Color, Ending, Game, GameResult, Outcome, PieceType, Rejection, Score, StatusReply};

/// `RULESET_KING_CAPTURE` as `king-capture`.
pub(super) fn plain(constant: &str, prefix: &str) -> String {
    constant.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}

pub(super) const fn side(color: Color) -> &'static str {
    match color {
        Color::White => "White",
        Color::Black => "Black",
        Color::Unspecified => "Nobody",
    }
}

const fn ending(ending: Ending) -> &'static str {
    match ending {
        Ending::Checkmate => "checkmate",
        Ending::Stalemate => "stalemate",
        Ending::InsufficientMaterial => "insufficient material",
        Ending::FivefoldRepetition => "fivefold repetition",
        Ending::SeventyFiveMoves => "the seventy-five-move rule",
        Ending::KingCaptured => "king captured",
        Ending::ThreefoldRepetition => "threefold repetition",
        Ending::FiftyMoves => "the fifty-move rule",
        Ending::Resignation => "resignation",
        Ending::Desertion => "desertion",
        Ending::Agreement => "agreement",
        Ending::Timeout => "timeout",
        Ending::Points => "on points",
        Ending::Stopped => "stopped",
        Ending::Aborted => "aborted",
        Ending::Forfeit => "forfeit",
        Ending::Adjudication => "adjudication",
        Ending::Recorded => "as recorded",
        Ending::DeadPosition => "dead position",
        Ending::KingExploded => "king exploded",
        Ending::AllPiecesLost => "all pieces lost",
        Ending::ThreeChecks => "three checks",
        Ending::KingOnHill => "king on the hill",
        Ending::RaceFinished => "race finished",
        Ending::Unspecified => "an ending that this client does not know",
    }
}

pub(super) fn outcome(outcome: &Outcome) -> String {
    let result = match outcome.result() {
        GameResult::WhiteWins => "White wins",
        GameResult::BlackWins => "Black wins",
        GameResult::Draw => "Draw",
        GameResult::NoResult | GameResult::Unspecified => "No result",
    };
    format!("{result}: {}", ending(outcome.ending()))
}

pub(super) fn rejection(rejection: &Rejection) -> String {
    format!("{}: {}", rejection.reason().as_str_name().trim_start_matches("REJECTION_REASON_"), rejection.message)
}

pub(super) fn claims(endings: impl Iterator<Item = Ending>) -> Option<String> {
    let names: Vec<_> = endings.map(ending).collect();
    (!names.is_empty()).then(|| format!("A draw can be claimed: {}.", names.join(", ")))
}

fn pockets(board: &Board) -> Option<String> {
    let name = |piece: PieceType| plain(piece.as_str_name(), "PIECE_TYPE_");
    let list = |pocket: Vec<PieceType>| {
        let kinds: Vec<_> =
            pocket.chunk_by(PartialEq::eq).map(|kind| counted(kind.len() as u64, &name(kind[0]))).collect();
        if kinds.is_empty() { "nothing".to_owned() } else { kinds.join(", ") }
    };
    let (white, black) = (list(board.white_pocket().collect()), list(board.black_pocket().collect()));
    (board.white_pocket.len() + board.black_pocket.len() > 0).then(|| format!("Pockets: White {white}; Black {black}."))
}

fn checks(board: &Board) -> Option<String> {
    let Board { white_checks, black_checks, .. } = board;
    (white_checks + black_checks > 0).then(|| format!("Checks given: White {white_checks}, Black {black_checks}."))
}

/// The eight rows, any pockets or checks, then the outcome or who is to move.
pub(super) fn board(board: Option<&Board>, ended: Option<&Outcome>, claimable: impl Iterator<Item = Ending>) -> String {
    let Some(board) = board else { return String::new() };
    let state = match ended {
        Some(ended) => format!("{}.", outcome(ended)),
        None => format!("{} to move{}.", side(board.turn()), if board.in_check { ", in check" } else { "" }),
    };
    board
        .rows
        .iter()
        .cloned()
        .chain(pockets(board))
        .chain(checks(board))
        .chain([state])
        .chain(claims(claimable))
        .collect::<Vec<_>>()
        .join("\n")
}

pub(super) fn game(game: &Game) -> String {
    let mut lines = vec![board(game.board.as_ref(), game.outcome.as_ref(), game.claimable_draws())];
    lines.extend(game.clock.iter().map(|clock| format!("Clock: {}.", clocks::both(clock))));
    for (player, offer) in [(game.draw_offer(), "offers a draw"), (game.takeback_offer(), "asks for a takeback")] {
        lines.extend((player != Color::Unspecified).then(|| format!("{} {offer}.", side(player))));
    }
    lines.join("\n")
}

/// Each label as `KEY=VALUE`.
pub(super) fn labels(game: &Game) -> impl Iterator<Item = String> {
    game.labels.iter().map(|(key, value)| format!("{key}={value}"))
}

pub(super) fn scores(white: Option<Score>, black: Option<Score>) -> String {
    format!("Score: White {}, Black {}.", white.unwrap_or_default().points, black.unwrap_or_default().points)
}

/// Both scores, and who has won or who leads.
pub(super) fn standing(status: &StatusReply) -> String {
    let verdict = match (status.game.as_ref().and_then(|game| game.outcome.as_ref()), status.leader()) {
        (Some(ended), _) => outcome(ended),
        (None, Color::Unspecified) => "The points are level".to_owned(),
        (None, leader) => format!("{} leads", side(leader)),
    };
    format!("{}\n{verdict}.", scores(status.white_score, status.black_score))
}

/// To the second, in UTC.
pub(super) fn time(time: Option<prost_types::Timestamp>) -> String {
    prost_types::Timestamp { nanos: 0, ..time.unwrap_or_default() }.to_string()
}

/// To the millisecond, in UTC, and always with three decimals.
pub(super) fn exact_time(moment: Option<prost_types::Timestamp>) -> String {
    let millis = moment.unwrap_or_default().nanos / 1_000_000;
    format!("{}.{millis:03}Z", time(moment).trim_end_matches('Z'))
}

/// Two squares, with or without a piece to promote to, or else one text.
pub(super) fn read_move(words: &[impl AsRef<str>]) -> proto::Move {
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    let is_square =
        |word: &str| matches!(word.as_bytes(), [file, rank] if file.is_ascii_alphabetic() && rank.is_ascii_digit());
    let promotion = match words.get(2..).unwrap_or_default().concat().to_ascii_lowercase().as_str() {
        "" => Some(PieceType::Unspecified),
        "q" | "queen" => Some(PieceType::Queen),
        "r" | "rook" => Some(PieceType::Rook),
        "b" | "bishop" => Some(PieceType::Bishop),
        "n" | "knight" => Some(PieceType::Knight),
        "k" | "king" => Some(PieceType::King),
        _ => None,
    };
    match (words.as_slice(), promotion) {
        (&[source, target, ..], Some(promotion)) if is_square(source) && is_square(target) => proto::Move {
            source: source.to_owned(),
            target: target.to_owned(),
            promotion: promotion.into(),
            ..Default::default()
        },
        _ => proto::Move { text: words.join(" "), ..Default::default() },
    }
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn opening(opening: &crate::proto::Opening) -> String {
    format!("Opening: {} {}", opening.eco, opening.name)
}
