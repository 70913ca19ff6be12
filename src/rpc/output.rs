//! Converts our own values to the schema's messages.

use crate::engine::{
    Bitboard, Color, Ending, GameResult, Move, Outcome, Position, Reason, Rejection, Role, Ruleset, Square,
};
use crate::notation::pgn::Fault;
use crate::notation::{diagram, fen, san_and_check, uci};
use crate::openings::Opening;
use crate::proto;

pub(super) trait ToWire {
    type Wire;

    fn to_wire(self) -> Self::Wire;
}

macro_rules! same_variants {
    ($ours:ident => $wire:ident: $($variant:ident)+) => {
        impl ToWire for $ours {
            type Wire = proto::$wire;

            fn to_wire(self) -> Self::Wire {
                match self {
                    $(Self::$variant => proto::$wire::$variant,)+
                }
            }
        }
    };
}

pub(super) use same_variants;

same_variants!(Ruleset => Ruleset:
    Standard KingCapture Chess960 Crazyhouse Atomic Antichess Horde ThreeCheck KingOfTheHill RacingKings);
same_variants!(Color => Color: White Black);
same_variants!(Role => PieceType: Pawn Knight Bishop Rook Queen King);
same_variants!(Ending => Ending:
    Checkmate Stalemate InsufficientMaterial FivefoldRepetition SeventyFiveMoves KingCaptured
    ThreefoldRepetition FiftyMoves Resignation Agreement Timeout Points Stopped Aborted Forfeit Adjudication Recorded
    DeadPosition KingExploded AllPiecesLost ThreeChecks KingOnHill RaceFinished Desertion);
same_variants!(Reason => RejectionReason:
    Malformed OffBoard GameOver WrongTurn NoMatchingPiece Ambiguous SameSquare EmptySource NoCastlingRight
    OwnPieceOnTarget WrongShape PathBlocked NothingToCapture CastlingThroughCheck KingInCheck BadPromotion
    PromotionRequired NotInPocket DropOnPiece PawnDropRank MustCapture KingCannotCapture OwnKingExplodes GivesCheck);

/// An enum's number, which is 0 for none.
pub(super) fn number(value: Option<impl ToWire<Wire: Into<i32>>>) -> i32 {
    value.map_or(0, |value| value.to_wire().into())
}

impl ToWire for GameResult {
    type Wire = proto::GameResult;

    fn to_wire(self) -> Self::Wire {
        match self {
            Self::Win(Color::White) => proto::GameResult::WhiteWins,
            Self::Win(Color::Black) => proto::GameResult::BlackWins,
            Self::Draw => proto::GameResult::Draw,
            Self::NoResult => proto::GameResult::NoResult,
        }
    }
}

impl ToWire for Outcome {
    type Wire = proto::Outcome;

    fn to_wire(self) -> Self::Wire {
        proto::Outcome { result: self.result.to_wire().into(), ending: self.ending.to_wire().into() }
    }
}

pub(super) fn opening(initial: &Position, moves: &[Move]) -> Option<proto::Opening> {
    let Opening { eco, name } = Opening::of_line(initial, moves.iter().copied())?;
    Some(proto::Opening { eco: eco.to_owned(), name: name.to_owned() })
}

impl ToWire for Rejection {
    type Wire = proto::Rejection;

    fn to_wire(self) -> Self::Wire {
        proto::Rejection {
            reason: self.reason.to_wire().into(),
            message: self.to_string(),
            squares: squares(self.squares),
        }
    }
}

pub(super) fn squares(squares: Bitboard) -> Vec<String> {
    squares.map(Square::name).collect()
}

pub(super) fn endings(endings: &[Ending]) -> Vec<i32> {
    endings.iter().map(|ending| ending.to_wire().into()).collect()
}

pub(super) fn pieces(position: &Position, squares: Bitboard) -> Vec<proto::Piece> {
    let describe = |square: Square| {
        let piece = position.board().piece_at(square);
        proto::Piece {
            square: square.name(),
            color: number(piece.map(|piece| piece.color)),
            r#type: number(piece.map(|piece| piece.role)),
            promoted: position.promoted().contains(square),
        }
    };
    let mut pieces = Vec::with_capacity(squares.len());
    pieces.extend(squares.map(describe));
    pieces
}

pub(super) fn score(position: &Position, color: Color) -> Option<proto::Score> {
    Some(proto::Score { color: color.to_wire().into(), points: position.board().score(color) })
}

fn pocket(position: &Position, color: Color) -> Vec<i32> {
    let held = |role: Role| std::iter::repeat_n(role.to_wire().into(), position.in_pocket(color, role));
    Role::ALL.into_iter().flat_map(held).collect()
}

pub(super) fn position_key(position: &Position) -> String {
    format!("{:016x}", position.key())
}

pub(super) fn board(position: &Position) -> proto::Board {
    let board = position.board();
    proto::Board { rows: diagram(board).into(), pieces: pieces(position, board.occupied()), ..brief_board(position) }
}

/// Without its rows and pieces.
pub(super) fn brief_board(position: &Position) -> proto::Board {
    proto::Board {
        fen: fen(position),
        rows: Vec::new(),
        pieces: Vec::new(),
        turn: position.turn().to_wire().into(),
        in_check: position.checkers().is_any(),
        white_pocket: pocket(position, Color::White),
        black_pocket: pocket(position, Color::Black),
        white_checks: position.checks_given(Color::White).into(),
        black_checks: position.checks_given(Color::Black).into(),
        position_key: position_key(position),
    }
}

#[inline]
pub(super) fn played(before: &Position, played: Move) -> proto::PlayedMove {
    let (san, check) = san_and_check(before, played);
    proto::PlayedMove {
        uci: uci(before.ruleset(), played),
        check,
        san,
        source: if played.is_drop() { String::new() } else { played.source().name() },
        target: played.target(before.ruleset()).name(),
        color: before.turn().to_wire().into(),
        piece: played.role().to_wire().into(),
        captured: number(played.captured()),
        promotion: number(played.promotion()),
        castling: played.castling().map(|castling| proto::Castling {
            king_target: castling.king_target.name(),
            rook_source: castling.rook_source.name(),
            rook_target: castling.rook_target.name(),
        }),
        en_passant: played.is_en_passant(),
        clock: None,
        fen: String::new(),
        position_key: String::new(),
        drop: played.is_drop(),
        exploded: squares(before.exploded(played)),
    }
}

pub(crate) fn pgn_error(fault: &Fault) -> proto::PgnError {
    proto::PgnError {
        line: fault.line as i64,
        column: fault.column.try_into().unwrap_or(i32::MAX),
        ply: fault.ply as i32,
        token: fault.token.clone(),
        message: fault.message.clone(),
        rejection: fault.rejection.map(ToWire::to_wire),
    }
}
