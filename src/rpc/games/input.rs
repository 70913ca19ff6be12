//! Checks the fields that only stored games have.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::engine::Color;
use crate::games::{
    Activity, Adjustment, Conditions, EndRequest, LabelChange, Labels, MAX_LABELS, OfferKind, Order, Place, Request,
};
use crate::notation::pgn::is_tag_name;
use crate::proto::{self, ClockAction, EndReason, GameState};
use crate::rpc::times;
use crate::rpc::{CallError, Result, input};
use crate::text::quoted;

pub(super) const MAX_ID_BYTES: usize = 128;
const MAX_LABEL_KEY_BYTES: usize = 64;
const MAX_LABEL_VALUE_BYTES: usize = 256;
const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 500;
const ID_CHARACTERS: &str = "A-Z a-z 0-9 . _ : -";

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte))
}

pub(crate) fn is_game_id(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES && is_name(text)
}

pub(super) fn game_id(id: &str) -> Result<&str> {
    if is_game_id(id) {
        return Ok(id);
    }
    Err(CallError::invalid("game_id", format_args!("{} is not 1 to {MAX_ID_BYTES} of {ID_CHARACTERS}", quoted(id))))
}

pub(super) fn expected_revision(revision: i32) -> Result<Option<i32>> {
    Ok(Some(input::not_negative("expected_revision", revision)?).filter(|revision| *revision != 0))
}

pub(super) fn required_revision(revision: i32) -> Result<i32> {
    let missing = || CallError::invalid("expected_revision", "it is missing; give the revision that you last saw");
    expected_revision(revision)?.ok_or_else(missing)
}

pub(super) fn labels(labels: BTreeMap<String, String>) -> Result<Labels> {
    labels.iter().try_for_each(|(key, value)| check_label(format_args!("labels[{}]", quoted(key)), key, value))?;
    Ok(compact(labels))
}

fn compact(labels: BTreeMap<String, String>) -> Labels {
    labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

pub(super) fn any_labels(labels: Vec<proto::Label>) -> Result<Vec<(String, String)>> {
    for (place, label) in labels.iter().enumerate() {
        check_label(format_args!("any_labels[{place}]"), &label.key, &label.value)?;
    }
    Ok(labels.into_iter().map(|label| (label.key, label.value)).collect())
}

pub(super) fn label_change(request: proto::SetLabelsRequest) -> Result<LabelChange> {
    let proto::SetLabelsRequest { set, remove, expect, expect_absent, .. } = request;
    for (key, value) in &set {
        check_label(format_args!("set[{}]", quoted(key)), key, value)?;
    }
    for (place, key) in remove.iter().enumerate() {
        let field = format_args!("remove[{place}]");
        // An import keeps a tag whose name cannot be a label's key, and that can be removed too.
        if !is_tag_name(key) {
            check_label(field, key, "")?;
        }
        if set.contains_key(key) {
            return Err(CallError::invalid(field, format_args!("{} is in `set` too", quoted(key))));
        }
    }
    for (key, value) in &expect {
        check_label(format_args!("expect[{}]", quoted(key)), key, value)?;
    }
    for (place, key) in expect_absent.iter().enumerate() {
        let field = format_args!("expect_absent[{place}]");
        check_label(field, key, "")?;
        if expect.contains_key(key) {
            return Err(CallError::invalid(field, format_args!("{} is in `expect` too", quoted(key))));
        }
    }
    Ok(LabelChange { set: compact(set), remove, expect: compact(expect), expect_absent })
}

pub(crate) fn check_label(field: impl Display, key: &str, value: &str) -> Result<()> {
    if key.len() > MAX_LABEL_KEY_BYTES {
        Err(CallError::over_limit(field, format_args!("the key is longer than the limit of {MAX_LABEL_KEY_BYTES}")))
    } else if !is_name(key) {
        Err(CallError::invalid(field, format_args!("a key is 1 to {MAX_LABEL_KEY_BYTES} of {ID_CHARACTERS}")))
    } else if value.len() > MAX_LABEL_VALUE_BYTES {
        Err(CallError::over_limit(
            field,
            format_args!("the value is {} bytes long; the limit is {MAX_LABEL_VALUE_BYTES}", value.len()),
        ))
    } else if value.contains(char::is_control) {
        Err(CallError::invalid(field, "the value has a control character"))
    } else {
        Ok(())
    }
}

pub(super) fn end_request(request: &proto::EndRequest) -> Result<EndRequest> {
    let player = input::color("player", request.player)?;
    let needed = |reason: &str| player.ok_or_else(|| CallError::invalid("player", format_args!("{reason} needs it")));
    let reason = input::known("reason", request.reason)?;
    let result = input::result("result", request.result)?;
    Ok(match reason {
        EndReason::Adjudication => {
            EndRequest::Adjudication(result.ok_or_else(|| CallError::invalid("result", "ADJUDICATION needs it"))?)
        }
        _ if result.is_some() => return Err(CallError::invalid("result", "only END_REASON_ADJUDICATION takes one")),
        EndReason::Abort if player.is_some() => return Err(CallError::invalid("player", "ABORT takes none")),
        EndReason::Abort => EndRequest::Abort,
        EndReason::Forfeit => EndRequest::Forfeit(needed("FORFEIT")?),
        EndReason::Unspecified | EndReason::Stop if player.is_some() => {
            return Err(CallError::invalid(
                "player",
                "STOP takes none; to resign, set reason to END_REASON_RESIGNATION",
            ));
        }
        EndReason::Unspecified | EndReason::Stop => EndRequest::Stop,
        EndReason::Agreement => EndRequest::Agreement,
        EndReason::Resignation => EndRequest::Resignation(needed("RESIGNATION")?),
        EndReason::Desertion => EndRequest::Desertion(needed("DESERTION")?),
        EndReason::DrawClaim => EndRequest::DrawClaim(needed("DRAW_CLAIM")?),
        EndReason::Timeout => EndRequest::Timeout(needed("TIMEOUT")?),
    })
}

pub(super) fn player(number: i32) -> Result<Color> {
    input::color("player", number)?.ok_or_else(|| CallError::invalid("player", "it is missing"))
}

pub(super) fn offer_kind(number: i32) -> Result<OfferKind> {
    match input::known("kind", number)? {
        proto::OfferKind::Unspecified => Err(CallError::invalid("kind", "it is missing; give DRAW or TAKEBACK")),
        proto::OfferKind::Draw => Ok(OfferKind::Draw),
        proto::OfferKind::Takeback => Ok(OfferKind::Takeback),
    }
}

pub(super) fn adjustment(request: &proto::AdjustClockRequest) -> Result<Request> {
    let (player, adjustment) = match input::known("action", request.action)? {
        ClockAction::Unspecified => {
            return Err(CallError::invalid("action", "it is missing; give ADD, PAUSE, RESUME or BERSERK"));
        }
        ClockAction::Add => (Some(player(request.player)?), Adjustment::Add(times::read_amount("time", request.time)?)),
        _ if request.time.is_some() => return Err(CallError::invalid("time", "only CLOCK_ACTION_ADD takes one")),
        ClockAction::Berserk => (Some(player(request.player)?), Adjustment::Berserk),
        _ if request.player != 0 => return Err(CallError::invalid("player", "only ADD and BERSERK take one")),
        ClockAction::Pause => (None, Adjustment::Pause),
        ClockAction::Resume => (None, Adjustment::Resume),
    };
    Ok(Request::Adjust { player, adjustment })
}

pub(super) fn conditions(request: proto::ListGamesRequest) -> Result<Conditions> {
    let lengths = [
        ("labels", request.labels.len()),
        ("any_labels", request.any_labels.len()),
        ("label_prefixes", request.label_prefixes.len()),
    ];
    // Within an `ExportGamesRequest`, nothing has counted them yet.
    if let Some((field, _)) = lengths.into_iter().find(|(_, length)| *length > MAX_LABELS) {
        return Err(CallError::over_limit(field, format_args!("it has more items than the limit of {MAX_LABELS}")));
    }
    let any_labels = any_labels(request.any_labels)?;
    for (key, start) in &request.label_prefixes {
        check_label(format_args!("label_prefixes[{}]", quoted(key)), key, start)?;
    }
    let after = times::read_timestamp("ended_after", request.ended_after)?;
    let before = times::read_timestamp("ended_before", request.ended_before)?;
    Ok(Conditions {
        state: state(request.state)?,
        labels: labels(request.labels)?,
        any_labels,
        label_prefixes: compact(request.label_prefixes),
        ruleset: (request.ruleset != 0).then(|| input::ruleset(request.ruleset)).transpose()?,
        result: input::result("result", request.result)?,
        ended: after.or(before).map(|_| after.unwrap_or(i64::MIN)..before.unwrap_or(i64::MAX)),
    })
}

fn state(number: i32) -> Result<Option<Activity>> {
    Ok(match input::known("state", number)? {
        GameState::Unspecified => None,
        GameState::Active => Some(Activity::Active),
        GameState::Over => Some(Activity::Over),
    })
}

pub(super) fn page_size(size: i32) -> Result<usize> {
    Ok(match input::not_negative("page_size", size)? {
        0 => DEFAULT_PAGE_SIZE,
        size => MAX_PAGE_SIZE.min(size as usize),
    })
}

const fn page_token_prefix(order: Order) -> &'static str {
    match order {
        Order::NewestFirst => "before-",
        Order::OldestFirst => "after-",
    }
}

pub(super) fn page_token(place: Place) -> String {
    format!("{}{}", page_token_prefix(place.order), place.after)
}

pub(super) fn page_start(request: &proto::ListGamesRequest) -> Result<Place> {
    let order = if request.oldest_first { Order::OldestFirst } else { Order::NewestFirst };
    let token = &request.page_token;
    if token.is_empty() {
        return Ok(order.start());
    }
    let after = token.strip_prefix(page_token_prefix(order)).and_then(|key| key.parse().ok()).filter(|key| *key > 0);
    let wrong = || {
        CallError::invalid(
            "page_token",
            format_args!("{} is not a next_page_token of a list in this order", quoted(token)),
        )
    };
    Ok(Place { order, after: after.ok_or_else(wrong)? })
}
