//! Atomic: a capture blows up the captor, the victim and every piece round them but pawns.

use std::ops::ControlFlow;

use super::blockade::{bishop_shades, is_blockade, pawn_attacks};
use crate::engine::position::Threats;
use crate::engine::rules::Rules;
use crate::engine::sink::{Sieve, Sink};
use crate::engine::{
    Bitboard, Color, Ending, Move, Outcome, Position, Reason, Rejection, Role, SetupError, Square, UncheckedPosition,
    attacks,
};

pub(super) const RULES: Rules = Rules {
    has_material_before_stalemate: true,
    check_setup,
    sanctuary,
    generate,
    permit,
    play,
    blast,
    ending,
    cannot_win,
    ..Rules::STANDARD
};

/// The king of the side to move may just have exploded.
fn check_setup(setup: &UncheckedPosition) -> Result<(), SetupError> {
    setup.check_kings(setup.turn, 0..=1)?;
    setup.check_kings(!setup.turn, 1..=1)?;
    setup.check_pawns(Bitboard::BACK_RANKS)
}

/// A king beside the enemy king cannot be in check, because capturing it would blow up both. A king whose enemy has
/// exploded is safe everywhere, since the game is over.
fn sanctuary(position: &Position, color: Color) -> Bitboard {
    position.board.king(!color).map_or(Bitboard::FULL, attacks::king)
}

fn generate(position: &Position, sink: &mut dyn Sink) -> ControlFlow<()> {
    let board = &position.board;
    let turn = position.turn;
    let Some(king) = board.king(turn) else { return ControlFlow::Continue(()) };
    let threats = position.exposed_king(turn).map_or_else(Threats::default, |king| position.threats(turn, king));
    position.generate_units(&RULES, Some(king), threats, !board.occupied(), sink)?;
    // An explosion can end a check or a pin, or start one, so each capture is judged by itself.
    let keep = |role, source, targets: Bitboard| {
        let is_legal = |target: &Square| permit(position, Move::plain(role, source, *target, Some(Role::Pawn))).is_ok();
        targets.filter(is_legal).collect()
    };
    position.generate_units(&RULES, None, Threats::default(), board.side(!turn), &mut Sieve { sink, keep })?;
    position.en_passant_captures(&RULES).try_for_each(|capture| sink.special(capture))?;
    position.generate_royal(&RULES, king, !board.occupied(), sink)
}

fn permit(position: &Position, played: Move) -> Result<(), Rejection> {
    let board = &position.board;
    let turn = position.turn;
    let Some(king) = board.king(turn) else { return Ok(()) };
    let king = if played.role == Role::King { played.to } else { king };
    if played.captured.is_none() {
        return if sanctuary(position, turn).contains(king) { Ok(()) } else { position.keep_king_safe(played) };
    } else if played.role == Role::King {
        return Err(Rejection::new(Reason::KingCannotCapture));
    }
    let blast = blast(position, played);
    Rejection::if_any(Reason::OwnKingExplodes, blast & king)?;
    if (blast & board.all(Role::King)).is_any() || sanctuary(position, turn).contains(king) {
        return Ok(());
    }
    let survivors = board.occupied() & !(blast | played.from);
    Rejection::if_any(Reason::KingInCheck, board.attackers_through(king, !turn, survivors) & survivors)
}

fn blast(position: &Position, played: Move) -> Bitboard {
    let pieces = position.board.occupied() & !position.board.all(Role::Pawn) & !Bitboard::of(played.from);
    played.captured.map_or(Bitboard::EMPTY, |_| attacks::king(played.to) & pieces | played.to | played.capture_square())
}

fn play(position: &mut Position, played: Move) {
    let blast = blast(position, played);
    position.play_usual(&RULES, played);
    if blast.is_any() {
        let board = &mut position.board;
        board.colors.iter_mut().chain(&mut board.roles).for_each(|squares| *squares &= !blast);
        let kingless = if board.king(position.turn).is_none() { board.side(position.turn) } else { Bitboard::EMPTY };
        position.castling_rooks &= !(blast | kingless);
    }
}

fn ending(position: &Position) -> Option<Outcome> {
    position.board.king(position.turn).is_none().then(|| Outcome::win(!position.turn, Ending::KingExploded))
}

fn cannot_win(position: &Position, color: Color) -> bool {
    lacks_material(position, color) || is_blocked_for(position, color)
}

/// Whether nothing can ever explode, and `color` cannot mate either.
fn is_blocked_for(position: &Position, color: Color) -> bool {
    let board = &position.board;
    let kings = board.all(Role::King);
    // With bishops on both sides, one can shut in its own king for the other.
    let have_both_bishops = Color::BOTH.into_iter().all(|side| board.pieces(side, Role::Bishop).is_any());
    if !kings.has_several() || have_both_bishops || !is_blockade(position, kings) {
        return false;
    }
    // Only a bishop can give a new mate. A pawn checks only when its king steps away from the enemy king, and the
    // square that it has left is then safe.
    let pawns = board.all(Role::Pawn);
    let shades = bishop_shades(board, color);
    let denied = pawns | shades | pawn_attacks(board, color);
    let has_mating_square = (shades & !pawns).any(|king| (attacks::king(king) & !denied).is_empty());
    let has_mated = position.turn != color && position.is_checkmate();
    !has_mating_square && !has_mated
}

fn lacks_material(position: &Position, color: Color) -> bool {
    let board = &position.board;
    let [ours, theirs] = [color, !color].map(|color| board.side(color) & !board.all(Role::King));
    if board.king(!color).is_none() {
        false
    } else if ours.is_empty() {
        true
    } else if theirs.is_any() {
        // Any enemy unit can be blown up beside its king, except a bishop that ours can never reach. Two such bishops
        // can still shut their own king in a corner, where ours mates it.
        let are_apart = |shade: Bitboard| (ours & shade | theirs & !shade).is_empty();
        let are_all_bishops = ours | theirs == board.all(Role::Bishop);
        are_all_bishops && !theirs.has_several() && (are_apart(Bitboard::DARK) || are_apart(!Bitboard::DARK))
    } else {
        let is_lone_piece = !ours.has_several() && (ours & (board.all(Role::Pawn) | board.all(Role::Queen))).is_empty();
        is_lone_piece || ours == board.all(Role::Knight) && ours.len() == 2
    }
}
