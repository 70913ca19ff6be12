use crate::engine::{Bitboard, Color};
use crate::notation::fen;
use crate::proto::{AnalyzePositionRequest, AnalyzePositionResponse, ValidateMoveRequest, ValidateMoveResponse};
use crate::rpc::output::{self, ToWire};
use crate::rpc::refusals::count_refusal;
use crate::rpc::{Result, input};

pub(super) fn validate_move(request: &ValidateMoveRequest) -> Result<ValidateMoveResponse> {
    let mut game = input::game(request.ruleset, &request.fen, &request.history)?;
    let verdict = input::move_text(request.r#move.as_ref())?.and_then(|text| text.resolve(game.position()));
    let played = verdict.ok().map(|played| output::played(game.position(), played));
    match verdict {
        Ok(played) => game.play(played),
        Err(rejection) => count_refusal(rejection.reason),
    }
    Ok(ValidateMoveResponse {
        legal: verdict.is_ok(),
        rejection: verdict.err().map(ToWire::to_wire),
        played,
        fen: fen(game.position()),
        outcome: game.outcome().map(ToWire::to_wire),
        claimable_draws: output::endings(game.claimable_draws()),
    })
}

pub(super) fn analyze(request: &AnalyzePositionRequest) -> Result<AnalyzePositionResponse> {
    let initial = input::position(input::ruleset(request.ruleset)?, &request.fen)?;
    let mut moves = Vec::new();
    let game = input::play_history(initial, &request.history, |played| moves.push(played))?;
    let position = game.position();
    let board = game.position().board();
    let attackers = match request.square.as_str() {
        "" => Bitboard::EMPTY,
        name => board.attackers(input::square("square", name)?),
    };
    Ok(AnalyzePositionResponse {
        board: Some(output::board(position)),
        legal_moves: position.legal_moves().into_iter().map(|legal| output::played(position, legal)).collect(),
        checkers: output::squares(position.checkers()),
        pinned: output::squares(position.pinned(Color::White) | position.pinned(Color::Black)),
        attackers: output::pieces(position, attackers),
        outcome: game.outcome().map(ToWire::to_wire),
        claimable_draws: output::endings(game.claimable_draws()),
        white_score: output::score(position, Color::White),
        black_score: output::score(position, Color::Black),
        opening: output::opening(&initial, &moves),
    })
}
