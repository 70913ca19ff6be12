//! One stored game from PGN, and to it.

use std::time::Duration;

use super::input::check_label;
use crate::clock::{Stage, TimeControl};
use crate::engine::Color;
use crate::games::{Beginning, Import, Labels, MainLine, Snapshot};
use crate::notation::pgn::{
    self, DATE_TEXT, RESULT_TEXT, Reader, Report, StoredDetails, is_derived_name, is_free_name, write_game_with,
};
use crate::rpc::methods::MAX_LABELS;
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, PGN_SLICE_BYTES, Result};
use crate::text::quoted;

const TIME_CONTROL: &str = "TimeControl";

/// Reads the one game in `pgn`, and adds its tags to `labels`.
pub(super) async fn import(pgn: &str, labels: &mut Labels, is_timed: bool) -> Result<(Beginning, Import)> {
    let game = only_game(pgn).await?;
    let mut import = Import { termination: game.tags.get("Termination").map(str::to_owned), odd_tags: Vec::new() };
    let result_text = game.result_text().map(|text| (RESULT_TEXT, text));
    // The tags are taken from the last to the first, because the later of two tags with one name counts.
    for (name, value) in game.tags.iter().rev().chain(result_text) {
        if is_derived_name(name) || is_timed && name == TIME_CONTROL || labels.contains_key(name) {
            continue;
        }
        let value = value.replace(char::is_control, " ");
        check_label(format_args!("pgn: the tag {}", quoted(name)), name, &value)
            .map_err(|error| CallError { reason: "LIMIT_EXCEEDED", ..error })?;
        // An import comes back as it was, even with a `Date` that is no date.
        let is_odd = !is_free_name(name) || name == "Date" && pgn::date(&value).as_ref() != Some(&value);
        import.odd_tags.extend(is_odd.then(|| name.to_owned()));
        labels.insert(name.to_owned(), value);
    }
    if labels.len() > MAX_LABELS {
        let cause = format_args!("its tags and the labels are {}; the limit is {MAX_LABELS}", labels.len());
        return Err(CallError::over_limit("pgn", cause));
    }
    let initial = game.initial.ok_or_else(|| CallError::bug("a valid game has no initial position"))?;
    Ok((Beginning { initial, is_random: false, history: game.moves, result: game.result }, import))
}

async fn only_game(pgn: &str) -> Result<Report> {
    let wrong = |line, column, cause: &str, rejection| {
        CallError::invalid_history(format_args!("pgn: line {line}, column {column}: {cause}"), rejection)
    };
    let mut reader = Reader::new();
    let mut only = None;
    for slice in pgn.as_bytes().chunks(PGN_SLICE_BYTES).map(Some).chain([None]) {
        reader.push_or_finish(slice);
        while let Some(game) = reader.next_game() {
            match &game.error {
                _ if only.is_some() => {
                    return Err(wrong(game.line, game.column, "a second game starts here; Start takes one", None));
                }
                Some(fault) => return Err(wrong(fault.line, fault.column, &fault.message, fault.rejection)),
                None => only = Some(game),
            }
        }
        if pgn.len() > PGN_SLICE_BYTES {
            tokio::task::yield_now().await;
        }
    }
    only.ok_or_else(|| wrong(1, 1, "there is no game", None))
}

pub(super) fn export(game: &Snapshot, line: &MainLine) -> String {
    let row = &game.header.row;
    let setup = &game.header.setup;
    let labels = || row.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let started = timestamp(row.created).to_string();
    let control = setup.control.as_deref().map(time_control);
    let date = started.split('T').next().unwrap_or_default().replace('-', ".");
    let mut details = StoredDetails {
        tags: control.iter().map(|control| (TIME_CONTROL, control.as_str())).collect(),
        clocks: &line.clocks,
    };
    if let Some(import) = &setup.import {
        details.tags.extend(labels().filter(|(key, _)| import.odd_tags.iter().any(|odd| odd == key)));
        // Once the game has been played on, the imported `Termination` no longer says how it ended.
        details
            .tags
            .extend(import.termination.as_deref().filter(|_| game.revision == 1).map(|text| ("Termination", text)));
    }
    // The day of an import says nothing of when the game was played.
    let date = setup.import.is_none().then_some(("Date", date.as_str()));
    let mended = labels().map(|(key, value)| match key {
        "Date" if date.is_some() && pgn::date(value).is_none() => (DATE_TEXT, value),
        _ => (key, value),
    });
    let usual = mended.filter(|(key, _)| !details.tags.iter().any(|(odd, _)| odd == key));
    write_game_with(date.into_iter().chain(usual), &line.initial, &line.moves, game.outcome, &details)
}

/// White's stages, in seconds. PGN has no way to write a delay.
fn time_control(control: &TimeControl) -> String {
    let seconds = |time: Duration| time.as_millis() as f64 / 1e3;
    let stage = |stage: &Stage| {
        let moves = if stage.moves > 0 { format!("{}/", stage.moves) } else { String::new() };
        let increment = stage
            .increment
            .filter(|increment| !increment.is_zero())
            .map(|increment| format!("+{}", seconds(increment)));
        format!("{moves}{}{}", seconds(stage.time), increment.unwrap_or_default())
    };
    match control.time_per_move() {
        Some(time) => format!("1/{}", seconds(time)),
        None => control.stages(Color::White).iter().map(stage).collect::<Vec<_>>().join(":"),
    }
}
