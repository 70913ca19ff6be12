//! The commands that are one call to `GameService`.

use crate::client::arguments::{EndArgs, LabelArgs, ListArgs, MoveArgs, OverruleArgs, StartArgs};
use crate::client::choices::Color;
use crate::client::{Client, Failure, Result, Verdict, clocks, labels, wording};
use crate::proto::{self, Game};

pub(in crate::client) async fn start(client: &Client, start: StartArgs) -> Result {
    if start.black_clock.as_ref().is_some_and(|odds| odds.per_move.is_some()) {
        return Err(Failure::Input(
            "--black-clock: it takes stages, such as 3+2, and no time for each move".to_owned(),
        ));
    }
    let time_control = start.clock.map(|control| proto::TimeControl {
        black_stages: start.black_clock.unwrap_or_default().stages,
        first_move_time: start.first_move_time,
        max_lag: start.max_lag,
        leave_time: start.leave_time,
        ..control
    });
    let request = proto::StartRequest {
        game_id: start.id.unwrap_or_default(),
        ruleset: client.ruleset(),
        history: start.position.history(),
        fen: start.position.fen,
        chess960_number: start.chess960_number,
        labels: labels::to_set(start.label)?,
        time_control,
        clock_paused: start.paused,
        pgn: String::new(),
        end_when_dead: start.end_when_dead,
    };
    let response = client.server.games().start(request).await?.into_inner();
    let describe = |game: &Game| format!("{}\n{}", game.game_id, wording::game(game));
    client.out.response(&response, || response.game.iter().map(describe).collect())?;
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn play(
    client: &Client,
    MoveArgs { change, words, claim_draw, offer_draw, lag }: MoveArgs,
) -> Result {
    let request = proto::MoveRequest {
        game_id: change.id,
        r#move: Some(wording::read_move(&words)),
        expected_revision: change.expected_revision,
        player: change.player.map_or(0, i32::from),
        claim_draw,
        offer_draw,
        lag,
    };
    let response = client.server.games().r#move(request).await?.into_inner();
    let verb = if response.replayed { "Already played" } else { "Played" };
    let describe = |(game, played): (&Game, &proto::PlayedMove)| {
        format!("{verb} {}; the game is at revision {}.\n{}", played.san, game.revision, wording::game(game))
    };
    client.out.response(&response, || response.game.iter().zip(&response.played).map(describe).collect())?;
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn status(
    client: &Client,
    game_id: String,
    include_moves: bool,
    include_positions: bool,
) -> Result {
    let status = client
        .server
        .games()
        .status(proto::StatusRequest { game_id, include_moves, include_positions })
        .await?
        .into_inner();
    let describe = |game: &Game| {
        let ruleset = wording::plain(game.ruleset().as_str_name(), "RULESET_");
        let relayed = if game.relayed { ", relayed" } else { "" };
        let mut lines =
            vec![format!("{}: {ruleset}, revision {}, ply {}{relayed}", game.game_id, game.revision, game.ply)];
        lines.extend(wording::labels(game));
        lines.extend(game.board.iter().map(|board| board.fen.clone()));
        if include_moves {
            lines.push(status.moves.iter().fold("Moves:".to_owned(), |line, played| line + " " + &played.san));
        }
        lines.extend(status.opening.iter().map(wording::opening));
        if include_positions {
            lines.extend(status.moves.iter().map(|played| format!("{:<7} {}", played.san, played.fen)));
        }
        let clock = game.clock.map(|clock| clocks::ticked(clock, status.server_time));
        lines.push(wording::game(&Game { clock, ..game.clone() }));
        lines.extend(desertion(status.desertion_time));
        lines.push(match game.outcome {
            Some(_) => wording::scores(status.white_score, status.black_score),
            None => wording::standing(&status),
        });
        lines.join("\n")
    };
    client.out.response(&status, || status.game.iter().map(describe).collect())?;
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn end(client: &Client, EndArgs { change, reason, result }: EndArgs) -> Result {
    let player = change.player.map_or(0, i32::from);
    let request = proto::EndRequest {
        game_id: change.id,
        reason: reason.into(),
        result: result.map_or(0, i32::from),
        player,
        expected_revision: change.expected_revision,
    };
    print_end(client, &client.server.games().end(request).await?.into_inner())?;
    Ok(Verdict::Yes)
}

pub(in crate::client) fn print_end(client: &Client, response: &proto::EndResponse) -> Result<()> {
    let outcome = response.game.as_ref().and_then(|game| game.outcome).unwrap_or_default();
    let scores = wording::scores(response.white_score, response.black_score);
    client.out.response(response, || format!("{scores}\n{}.", wording::outcome(&outcome)))
}

fn desertion(time: Option<prost_types::Timestamp>) -> Option<String> {
    time.map(|_| format!("The side to move counts as having left from {}.", wording::exact_time(time)))
}

pub(in crate::client) async fn check_in(client: &Client, game_id: String, player: Option<Color>) -> Result {
    let request = proto::CheckInRequest { game_id, player: player.map_or(0, i32::from) };
    let response = client.server.games().check_in(request).await?.into_inner();
    let done = format!("Checked in; the game is at revision {}.", response.revision);
    let lines: Vec<_> = [done].into_iter().chain(desertion(response.desertion_time)).collect();
    client.out.response(&response, || lines.join("\n"))?;
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn overrule(client: &Client, overruling: OverruleArgs) -> Result {
    let OverruleArgs { id: game_id, result, expected_revision } = overruling;
    let expected_revision = match expected_revision {
        Some(revision) => revision,
        None => {
            let request = proto::StatusRequest { game_id: game_id.clone(), ..Default::default() };
            client.server.games().status(request).await?.into_inner().game.unwrap_or_default().revision
        }
    };
    let request = proto::OverruleRequest { game_id, expected_revision, result: result.into() };
    let response = client.server.games().overrule(request).await?.into_inner();
    let done = if response.replayed { "Nothing to change" } else { "Overruled" };
    let describe = |game: &Game| {
        let outcome = wording::outcome(&game.outcome.unwrap_or_default());
        format!("{done}; the game is at revision {}.\n{outcome}.", game.revision)
    };
    client.out.response(&response, || response.game.iter().map(describe).collect())?;
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn list(client: &Client, list: ListArgs) -> Result {
    let mut request = proto::ListGamesRequest {
        page_size: list.page_size,
        page_token: list.page_token.unwrap_or_default(),
        oldest_first: list.oldest_first,
        brief: list.brief || !client.out.is_json(),
        ..list.filters.request(client.ruleset)?
    };
    loop {
        let page = client.server.games().list_games(request.clone()).await?.into_inner();
        client.out.response(&page, || page.games.iter().map(summary).collect::<Vec<_>>().join("\n"))?;
        for id in &page.damaged_game_ids {
            client.out.aside(&format!("The game {id} is damaged, and is left out."));
        }
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return Ok(Verdict::Yes);
        } else if !list.all {
            client.out.aside(&format!("There may be more: add --all, or --page-token {}", request.page_token));
            return Ok(Verdict::Yes);
        }
    }
}

fn summary(game: &Game) -> String {
    let ruleset = wording::plain(game.ruleset().as_str_name(), "RULESET_");
    let state = game.outcome.as_ref().map_or_else(|| "active".to_owned(), wording::outcome);
    let line = format!("{}  {}  {ruleset}  ply {}  {state}", game.game_id, wording::time(game.create_time), game.ply);
    wording::labels(game).fold(line, |line, label| format!("{line}  {label}"))
}

pub(in crate::client) async fn label(client: &Client, change: LabelArgs) -> Result {
    let request = proto::SetLabelsRequest {
        game_id: change.id,
        set: labels::to_set(change.set)?,
        remove: change.remove,
        expect: labels::to_set(change.expect)?,
        expect_absent: change.expect_absent,
    };
    let response = client.server.games().set_labels(request).await?.into_inner();
    let done = if response.changed { "Labels changed" } else { "Nothing to change" };
    let describe = |game: &Game| {
        let mut lines = vec![format!("{done}; the game is at revision {}.", game.revision)];
        lines.extend(wording::labels(game));
        lines.join("\n")
    };
    client.out.response(&response, || response.game.iter().map(describe).collect())?;
    Ok(Verdict::Yes)
}

/// One game that is not there does not keep the others from being deleted.
pub(in crate::client) async fn delete(client: &Client, ids: Vec<String>) -> Result {
    let mut last_failure = None;
    for game_id in ids {
        match client
            .server
            .games()
            .delete(proto::DeleteRequest { game_id: game_id.clone() })
            .await
            .map_err(Failure::from)
        {
            Err(failure @ Failure::Input(_)) => _ = last_failure.replace(failure).map(|earlier| earlier.report()),
            deleted => client.out.response(deleted?.get_ref(), || format!("Deleted {game_id}."))?,
        }
    }
    last_failure.map_or(Ok(Verdict::Yes), Err)
}
