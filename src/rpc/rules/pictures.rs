use crate::engine::Square;
use crate::picture::Picture;
use crate::proto::{RenderBoardRequest, RenderBoardResponse};
use crate::rpc::{CallError, Result, input};
use crate::text::{is_blank, quoted};

pub(super) fn render(request: &RenderBoardRequest) -> Result<RenderBoardResponse> {
    let initial = input::position(input::ruleset(request.ruleset)?, &request.fen)?;
    let mut last_move = None;
    let game = input::play_history(initial, &request.history, |played| last_move = Some(played))?;
    let mark = |(index, name): (usize, &String)| input::square(format_args!("marks[{index}]"), name);
    let picture = Picture {
        position: *game.position(),
        last_move,
        flipped: request.flipped,
        marks: request.marks.iter().enumerate().map(mark).collect::<Result<_>>()?,
        arrows: request.arrows.iter().enumerate().map(arrow).collect::<Result<_>>()?,
    };
    Ok(RenderBoardResponse { svg: picture.to_string() })
}

fn arrow((index, text): (usize, &String)) -> Result<(Square, Square)> {
    let halves = text.trim_matches(is_blank).split_at_checked(2);
    halves.and_then(|(from, to)| Square::from_name(from).zip(Square::from_name(to.trim_start_matches('-')))).ok_or_else(
        || {
            CallError::invalid(
                format_args!("arrows[{index}]"),
                format_args!("{} is not two squares, such as g1f3", quoted(text)),
            )
        },
    )
}
