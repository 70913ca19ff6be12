use crate::engine::{Board, Color, KingAndStone, Piece, Role, Step};
use crate::notation::parse_board;
use crate::proto::{CountSafeSquaresRequest, CountSafeSquaresResponse, PushStoneRequest, PushStoneResponse};
use crate::rpc::{CallError, Result, input, output};
use crate::text::{is_blank, quoted};

pub(super) fn count_safe_squares(request: &CountSafeSquaresRequest) -> Result<CountSafeSquaresResponse> {
    let attacker = input::color("attacker", request.attacker)?;
    let board = match (request.bishops.as_slice(), request.fen.as_str()) {
        ([], "") => return Err(CallError::invalid("bishops", "give 1 to 64 bishops, or a fen")),
        ([], fen) => parse_board(fen)?,
        (_, "") if attacker.is_some() => {
            return Err(CallError::invalid("attacker", "it needs a fen; bishops have no colour"));
        }
        (bishops, "") => place_bishops(bishops)?,
        _ => return Err(CallError::invalid("fen", "give bishops or a fen, not both")),
    };
    let safe = board.safe_squares(attacker);
    Ok(CountSafeSquaresResponse { count: safe.len() as i32, squares: output::squares(safe) })
}

fn place_bishops(names: &[String]) -> Result<Board> {
    let mut board = Board::default();
    for (index, name) in names.iter().enumerate() {
        let field = format_args!("bishops[{index}]");
        let square = input::square(field, name)?;
        if board.occupied().contains(square) {
            return Err(CallError::invalid(field, format_args!("another bishop already stands on {square}")));
        }
        board.put(square, Piece { color: Color::White, role: Role::Bishop });
    }
    Ok(board)
}

pub(super) fn push_stone(request: &PushStoneRequest) -> Result<PushStoneResponse> {
    let king = input::square("king", &request.king)?;
    let stone = input::square("stone", &request.stone)?;
    let mut pair = KingAndStone::new(king, stone).ok_or_else(|| {
        CallError::invalid("stone", format_args!("the king stands on {king} too; they need different squares"))
    })?;
    let mut skipped = Vec::new();
    for (index, name) in (0..).zip(&request.steps) {
        let step = Step::from_name(name.trim_matches(is_blank)).ok_or_else(|| {
            let cause = format_args!("{} is not one of R, L, B, T, RT, LT, RB, LB", quoted(name));
            CallError::invalid(format_args!("steps[{index}]"), cause)
        })?;
        match pair.after(step) {
            Some(moved) => pair = moved,
            None => skipped.push(index),
        }
    }
    Ok(PushStoneResponse { king: pair.king().name(), stone: pair.stone().name(), skipped })
}
