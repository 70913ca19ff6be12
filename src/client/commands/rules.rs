//! The commands that are one call to `RulesService`.

use crate::client::arguments::{PictureArgs, PositionArgs, SafeSquaresArgs};
use crate::client::choices::Color;
use crate::client::{Client, Result, Verdict, lines, wording};
use crate::proto::{self, AnalyzePositionResponse, HelpmateVerdict, Piece};

pub(in crate::client) async fn validate(client: &Client, position: PositionArgs, words: &[String]) -> Result {
    let history = position.history();
    let r#move = Some(wording::read_move(words));
    let request = proto::ValidateMoveRequest { ruleset: client.ruleset(), fen: position.fen, history, r#move };
    let response = client.server.rules().validate_move(request).await?.into_inner();
    client.out.response(&response, || {
        let Some(played) = &response.played else {
            return format!("illegal: {}", response.rejection.as_ref().map(wording::rejection).unwrap_or_default());
        };
        let mut lines = vec![format!("legal: {} ({})", played.san, played.uci), response.fen.clone()];
        lines.extend(response.outcome.iter().map(|outcome| wording::outcome(outcome) + "."));
        lines.extend(wording::claims(response.claimable_draws()));
        lines.join("\n")
    })?;
    Ok(if response.legal { Verdict::Yes } else { Verdict::No })
}

pub(in crate::client) async fn analyze(client: &Client, position: PositionArgs, square: Option<String>) -> Result {
    let history = position.history();
    let square = square.unwrap_or_default();
    let request =
        proto::AnalyzePositionRequest { ruleset: client.ruleset(), fen: position.fen, history, square: square.clone() };
    let response = client.server.rules().analyze_position(request).await?.into_inner();
    client.out.response(&response, || analysis(&response, &square))?;
    Ok(Verdict::Yes)
}

fn analysis(response: &AnalyzePositionResponse, square: &str) -> String {
    let mut lines: Vec<String> = response.board.iter().map(|board| board.fen.clone()).collect();
    lines.push(wording::board(response.board.as_ref(), response.outcome.as_ref(), response.claimable_draws()));
    lines.extend(response.opening.iter().map(wording::opening));
    lines.push(wording::scores(response.white_score, response.black_score));
    let moves = response.legal_moves.iter().map(|legal| format!(" {}", legal.san));
    lines.push(format!("Legal moves ({}):{}", moves.len(), moves.collect::<String>()));
    for (title, squares) in [("Check from", &response.checkers), ("Pinned", &response.pinned)] {
        lines.extend((!squares.is_empty()).then(|| format!("{title}: {}", squares.join(" "))));
    }
    if !square.is_empty() {
        let name = |piece: &Piece| {
            format!(
                "{} {} on {}",
                wording::side(piece.color()),
                wording::plain(piece.r#type().as_str_name(), "PIECE_TYPE_"),
                piece.square
            )
        };
        let attackers = response.attackers.iter().map(name).reduce(|all, next| all + ", " + &next);
        lines.push(format!("Attackers of {square}: {}", attackers.as_deref().unwrap_or("none")));
    }
    lines.join("\n")
}

pub(in crate::client) async fn picture(client: &Client, picture: PictureArgs) -> Result {
    let PictureArgs { position, flipped, marks, arrows, output } = picture;
    let ruleset = client.ruleset();
    let history = position.history();
    let request = proto::RenderBoardRequest { ruleset, fen: position.fen, history, flipped, marks, arrows };
    let response = client.server.rules().render_board(request).await?.into_inner();
    match output {
        Some(file) => std::fs::write(&file, response.svg).map_err(|error| lines::unreadable(&file, error))?,
        None => client.out.response(&response, || response.svg.trim_end().to_owned())?,
    }
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn can_mate(
    client: &Client,
    position: PositionArgs,
    winner: Option<Color>,
    effort: i32,
) -> Result {
    let mut verdict = Verdict::No;
    for winner in winner.map_or(vec![Color::White, Color::Black], |winner| vec![winner]) {
        let fen = position.fen.clone();
        let history = position.history();
        let side = wording::side(winner.into());
        let request =
            proto::FindHelpmateRequest { ruleset: client.ruleset(), fen, history, winner: winner.into(), effort };
        let response = client.server.rules().find_helpmate(request).await?.into_inner();
        client.out.response(&response, || match response.verdict() {
            HelpmateVerdict::Possible if response.moves.is_empty() => format!("possible: {side} has mated."),
            HelpmateVerdict::Possible => format!("possible: {side} mates after {}", response.moves.join(" ")),
            HelpmateVerdict::Impossible => format!("impossible: {side} cannot mate by any series of legal moves."),
            _ => format!("unknown: no mate by {side} was found or ruled out; try a higher --effort."),
        })?;
        if response.verdict() == HelpmateVerdict::Possible {
            verdict = Verdict::Yes;
        }
    }
    Ok(verdict)
}

pub(in crate::client) async fn safe_squares(client: &Client, board: SafeSquaresArgs) -> Result {
    let request = proto::CountSafeSquaresRequest {
        bishops: board
            .bishops
            .iter()
            .flat_map(|squares| squares.split_whitespace())
            .map(str::to_ascii_lowercase)
            .collect(),
        fen: board.fen.unwrap_or_default(),
        attacker: board.attacker.map_or(0, i32::from),
    };
    let response = client.server.rules().count_safe_squares(request.clone()).await?.into_inner();
    client.out.response(&response, || {
        if board.show {
            format!("{}\n{}", response.count, draw(&request, &response.squares))
        } else {
            response.count.to_string()
        }
    })?;
    Ok(Verdict::Yes)
}

/// Rank 8 first: a piece's letter as in FEN, `.` for a safe square and `x` for an attacked one.
fn draw(request: &proto::CountSafeSquaresRequest, safe: &[String]) -> String {
    let placement =
        request.fen.split_whitespace().next().unwrap_or_default().chars().filter(char::is_ascii_alphanumeric);
    let mut pieces = placement.flat_map(|letter| match letter.to_digit(10) {
        Some(empty) => std::iter::repeat_n(None, empty as usize),
        None => std::iter::repeat_n(Some(letter), 1),
    });
    let mut cell = |square: String| match pieces.next().flatten() {
        Some(piece) => piece,
        None if request.bishops.contains(&square) => 'B',
        None if safe.contains(&square) => '.',
        None => 'x',
    };
    let rows: Vec<String> =
        (1..=8).rev().map(|rank| ('a'..='h').map(|file| cell(format!("{file}{rank}"))).collect()).collect();
    rows.join("\n")
}
