//! The feed's guarantees, as a check of a recorded history.

use std::collections::{HashMap, HashSet};

use chess_rules::proto::EventKind;

use super::history::{Event, Fate, Fates, History, Reading};

#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
    /// No committed change has this event.
    Invented(Event),
    Doubled(Event),
    Missing(Event),
    /// It came after a higher revision of its game.
    RevisionFell(Event),
    /// It came after a change whose call began when this one had been acknowledged.
    Overtaken(Event),
    /// It was acknowledged before a call with `until_current` began, and that call closed without it.
    NotCaughtUp(Event),
    /// Two readers disagree on the order, first at this event of the later one.
    TwoOrders(Event),
}

type Verdict = Result<(), Violation>;

/// Each reading must run from the start of the feed to its end.
pub fn check(history: &History, fates: &Fates) -> Verdict {
    for (number, reading) in history.readings.iter().enumerate() {
        each_change_is_one_event(history, fates, reading)?;
        revisions_never_fall(reading)?;
        order_follows_real_time(history, reading)?;
        catching_up_passes_what_was_acknowledged(history, reading)?;
        history.readings[..number].iter().try_for_each(|other| orders_agree(reading, other))?;
    }
    Ok(())
}

/// A deleted game's earlier events may be left out.
fn may_be_left_out(history: &History, event: &Event) -> bool {
    event.kind != EventKind::Deleted && history.has_deletion_of(&event.game_id)
}

fn each_change_is_one_event(history: &History, fates: &Fates, reading: &Reading) -> Verdict {
    let mut seen = HashSet::new();
    for event in reading.events() {
        if fates.get(event).is_none_or(|fate| *fate == Fate::Absent) {
            return Err(Violation::Invented(event.clone()));
        }
        if !seen.insert(event) {
            return Err(Violation::Doubled(event.clone()));
        }
    }
    for (event, fate) in fates {
        if *fate == Fate::Committed && !seen.contains(event) && !may_be_left_out(history, event) {
            return Err(Violation::Missing(event.clone()));
        }
    }
    Ok(())
}

fn revisions_never_fall(reading: &Reading) -> Verdict {
    let mut latest = HashMap::new();
    for event in reading.events() {
        // Nothing may follow a deletion, since no writer uses an id again.
        let revision = event.revision.unwrap_or(i32::MAX);
        if latest.insert(&event.game_id, revision).is_some_and(|before| before > revision) {
            return Err(Violation::RevisionFell(event.clone()));
        }
    }
    Ok(())
}

fn order_follows_real_time(history: &History, reading: &Reading) -> Verdict {
    let mut latest_beginning = None;
    for event in reading.events() {
        let call = history.calls[event];
        if call.acknowledged.is_some() && call.acknowledged < latest_beginning {
            return Err(Violation::Overtaken(event.clone()));
        }
        latest_beginning = latest_beginning.max(Some(call.began));
    }
    Ok(())
}

fn catching_up_passes_what_was_acknowledged(history: &History, reading: &Reading) -> Verdict {
    for (place, event) in reading.events().enumerate() {
        // Of the calls that closed before this event came, the last one began latest.
        let closed_before = reading.catch_ups.partition_point(|catch_up| catch_up.events <= place);
        let Some(catch_up) = reading.catch_ups[..closed_before].last() else { continue };
        if history.calls[event].acknowledged.is_some_and(|acknowledged| acknowledged < catch_up.began) {
            return Err(Violation::NotCaughtUp(event.clone()));
        }
    }
    Ok(())
}

fn orders_agree(reading: &Reading, other: &Reading) -> Verdict {
    let ours: HashSet<_> = reading.events().collect();
    let theirs: HashSet<_> = other.events().collect();
    let our_order = reading.events().filter(|event| theirs.contains(event));
    let their_order = other.events().filter(|event| ours.contains(event));
    match our_order.zip(their_order).find(|(our, their)| our != their) {
        Some((event, _)) => Err(Violation::TwoOrders(event.clone())),
        None => Ok(()),
    }
}
