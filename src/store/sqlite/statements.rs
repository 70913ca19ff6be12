//! Runs the store's reads and writes on one connection.

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, ToSql, params, params_from_iter};

use super::{feed, imports, labels, packing, refusals};
use crate::store::database::{Beat, Changed, Write};
use crate::store::queries::{game_columns, revision_columns, revision_state};
use crate::store::value::Value;
use crate::store::{
    Append, Creation, Due, EventKind, Key, NewRevision, Presence, Relabelling, RevisionEvent, RevisionRow, StoredEvent,
};

const INSERT_GAME: &str = concat!(
    "INSERT INTO chess_games (",
    game_columns!(),
    ", kept_tags_json, end_time, packed_revision, packed_result, identity) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT DO NOTHING"
);
const INSERT_ANNOTATIONS: &str = "INSERT INTO chess_annotations (game, bytes) VALUES (?, ?)";
const IS_OVER_WITH_SETUP: &str = "SELECT 1 FROM chess_games WHERE key = ? AND setup = ? AND end_time IS NOT NULL";
const HAS_FENCE: &str = "SELECT 1 FROM chess_games WHERE key = ? AND fence = ?";
const RAISE_FENCE: &str = "UPDATE chess_games SET fence = fence + 1 WHERE key = ?";
const HAS_REVISION: &str = concat!(
    "SELECT 1 FROM chess_revisions WHERE game = ? AND revision = ? AND time = ? AND ",
    revision_state!(),
    " = ?"
);
const INSERT_REVISION: &str = concat!(
    "INSERT INTO chess_revisions (game, ",
    revision_columns!(),
    ", moves) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
);
/// A packed game has no row to compare with, but it knows the time of its last revision.
const IS_PACKED_AT: &str =
    "SELECT 1 FROM chess_games WHERE key = ? AND packed_revision = ? AND coalesce(overrule_time, end_time) = ?";
/// The fence bars a change of labels whose event would name the revision before.
const OVERRULE: &str =
    "UPDATE chess_games SET overrule_time = ?, packed_result = NULL, fence = fence + 1 WHERE key = ?";
const CHECK_IN: &str = "UPDATE chess_games SET present_in_turn = ?2, present_until = ?3, fence = fence + 1
    WHERE key = ?1 AND end_time IS NULL AND (coalesce(present_in_turn, 0), coalesce(present_until, 0)) < (?2, ?3)";
const SET_END: &str = "UPDATE chess_games SET end_time = ?, packed_result = NULL WHERE key = ?";
const DELETE: &str = "DELETE FROM chess_games WHERE id = ? RETURNING key, id, labels";
const EXPIRE: &str = "DELETE FROM chess_games WHERE key = ? AND end_time = ? AND setup = ? RETURNING key, id, labels";
const BRING_FORWARD: &str = "INSERT INTO chess_deadlines (game, due) VALUES (?, ?)
    ON CONFLICT DO UPDATE SET due = excluded.due WHERE excluded.due < due";
const CLEAR_DEADLINE: &str = "DELETE FROM chess_deadlines WHERE game = ?";
const POSTPONE: &str = "UPDATE chess_deadlines SET due = ?3
    WHERE game = ?1 AND NOT EXISTS (SELECT 1 FROM chess_revisions WHERE game = ?1 AND revision > ?2)";
/// A pulse that another server has just written is left alone, so that any number of servers make few writes.
const BEAT: &str = "UPDATE chess_pulse SET previous = time, time = ?1 WHERE time < ?1 - 100000 OR time = ?2";
/// Outages that are still to come are left over from before the time was set back. Old ones matter to no stopped clock.
const FORGET_OUTAGES: &str = "DELETE FROM chess_outages
    WHERE ended > ?1 OR ended < ?1 - 60000000 AND NOT EXISTS (SELECT 1 FROM chess_deadlines)";
const KEEP_OUTAGE: &str = "INSERT OR IGNORE INTO chess_outages (began, ended) SELECT previous, time FROM chess_pulse WHERE time - previous > ?";
const SET_WALL_STEPS: &str = "UPDATE chess_pulse SET wall_steps = ?";
const PROBE: &str = "REPLACE INTO chess_probe VALUES (1, randomblob(65536))";

impl ToSql for Value {
    fn to_sql(&self, parameter: Assign) -> Result<()> {
        match self {
            Self::Null => rusqlite::types::Null.to_sql(parameter),
            Self::Integer(integer) => integer.to_sql(parameter),
            Self::Text(text) => text.to_sql(parameter),
            Self::Bytes(bytes) => bytes.to_sql(parameter),
            Self::Keys(keys) => serde_json::Value::from(keys.as_slice()).to_string().to_sql(parameter),
        }
    }
}

pub(super) fn read(connection: &Connection, sql: &str, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
    let mut statement = connection.prepare_cached(sql)?;
    let columns = statement.column_count();
    let rows = statement.query_map(params_from_iter(values), |row| {
        let mut values = Vec::with_capacity(columns);
        for column in 0..columns {
            values.push(match row.get_ref(column)? {
                ValueRef::Integer(integer) => Value::Integer(integer),
                ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
                other => other.as_str().map_or(Value::Null, Value::from),
            });
        }
        Ok(values)
    })?;
    rows.collect()
}

/// Makes the writes, and leaves one note with the events of them all. It must run inside a transaction.
pub(super) fn write_all(connection: &Connection, writes: impl Iterator<Item = Write>) -> Result<Vec<Vec<Changed>>> {
    let mut events = Vec::new();
    let changed = writes.map(|next| write(connection, next, &mut events)).collect::<Result<_>>()?;
    feed::leave_note(connection, &events)?;
    Ok(changed)
}

fn write(connection: &Connection, write: Write, events: &mut Vec<u8>) -> Result<Vec<Changed>> {
    match write {
        Write::Create(new) => create(connection, *new, events),
        Write::Import(games) => {
            let mut stored = Vec::new();
            for new in games {
                let id = new.id.clone();
                stored.extend(create(connection, new, events)?.pop().map(|game| Changed { id, ..game }));
            }
            imports::mark_blocks_stale(connection, &stored).map(|()| stored)
        }
        Write::Append(change) => append(connection, *change, events),
        Write::Relabel(change) => relabel(connection, *change, events),
        Write::RaiseFence(key) => connection.prepare_cached(RAISE_FENCE)?.execute([key]).map(|_| Vec::new()),
        Write::CheckIn(key, Presence { turn, until }) => {
            connection.prepare_cached(CHECK_IN)?.execute(params![key, turn, until]).map(|_| Vec::new())
        }
        Write::Delete(id) => delete(connection, DELETE, params![id], events),
        Write::Expire(games) => {
            let mut deleted = Vec::new();
            for game in games {
                deleted.extend(delete(
                    connection,
                    EXPIRE,
                    params![game.ended.key, game.ended.time, game.setup],
                    events,
                )?);
            }
            Ok(deleted)
        }
        Write::Pack(games) => packing::pack(connection, games),
        Write::Refusals(rows) => refusals::write(connection, rows),
        Write::Lists(blocks) => imports::write_lists(connection, blocks).map(|()| Vec::new()),
        Write::Identify { games, next } => imports::identify(connection, games, next).map(|()| Vec::new()),
        Write::Postpone(games) => {
            let mut postpone = connection.prepare_cached(POSTPONE)?;
            games.iter().try_for_each(|game| postpone.execute(params![game.key, game.revision, game.due]).map(drop))?;
            Ok(Vec::new())
        }
        Write::Beat(beat) => write_pulse(connection, &beat).map(|()| Vec::new()),
        Write::WallSteps(sum) => connection.execute(SET_WALL_STEPS, [sum]).map(|_| Vec::new()),
        Write::Publish { mark, time } => feed::publish(connection, mark, time).map(|()| Vec::new()),
        Write::DropBatches { published_before, most } => {
            feed::drop_batches(connection, published_before, most).map(|()| Vec::new())
        }
        Write::Probe => connection.execute(PROBE, []).map(|_| Vec::new()),
    }
}

fn delete(connection: &Connection, sql: &str, values: &[&dyn ToSql], events: &mut Vec<u8>) -> Result<Vec<Changed>> {
    let read = |row: &rusqlite::Row<'_>| {
        Ok((Changed { key: row.get(0)?, id: row.get(1).unwrap_or_default() }, row.get(2).ok()))
    };
    let Some((game, labels)) = connection.prepare_cached(sql)?.query_one(values, read).optional()? else {
        return Ok(Vec::new());
    };
    labels::remove_from_index(connection, game.key, labels)?;
    StoredEvent::Deletion { key: game.key, id: &game.id }.write(events);
    Ok(vec![game])
}

fn write_pulse(connection: &Connection, beat: &Beat) -> Result<()> {
    let now = beat.time + beat.sent.elapsed().as_micros() as i64;
    if connection.prepare_cached(BEAT)?.execute(params![now, beat.abandoned])? > 0 {
        connection.prepare_cached(FORGET_OUTAGES)?.execute([now])?;
        connection.prepare_cached(KEEP_OUTAGE)?.execute([beat.longest_gap])?;
    }
    Ok(())
}

fn append(connection: &Connection, change: Append, events: &mut Vec<u8>) -> Result<Vec<Changed>> {
    let Append { key, follows, fence, credit, next, labels, was_over } = change;
    if let Some(fence) = fence
        && !has_fence(connection, key, fence)?
    {
        return Ok(Vec::new());
    }
    let before = credit.as_ref().unwrap_or(&next.row).number - 1;
    let reopens = was_over && !next.row.ends_game();
    let may_follow =
        connection.prepare_cached(HAS_REVISION)?.exists(params![key, before, follows.time, follows.state])?
            || was_over && connection.prepare_cached(IS_PACKED_AT)?.exists(params![key, before, follows.time])?;
    if !may_follow {
        return Ok(Vec::new());
    }
    if let Some(credit) = credit {
        let event =
            StoredEvent::Revision { event: RevisionEvent::plain(EventKind::Changed), key, revision: credit.number };
        if !insert_row(connection, key, credit, String::new())? {
            return Ok(Vec::new());
        }
        event.write(events);
    }
    let changed = insert_revision(connection, key, next, events)?;
    if changed.is_empty() {
        return Ok(changed);
    }
    if let Some(labels) = labels {
        labels::replace(connection, key, labels)?;
    }
    if reopens {
        connection.prepare_cached(SET_END)?.execute(params![Value::Null, key])?;
    }
    Ok(changed)
}

fn relabel(connection: &Connection, change: Relabelling, events: &mut Vec<u8>) -> Result<Vec<Changed>> {
    let Relabelling { key, revision, follows, fence, new } = change;
    if !connection.prepare_cached(IS_OVER_WITH_SETUP)?.exists(params![key, follows])?
        || !has_fence(connection, key, fence)?
    {
        return Ok(Vec::new());
    }
    labels::replace(connection, key, new)?;
    StoredEvent::Revision { event: RevisionEvent::plain(EventKind::Labelled), key, revision }.write(events);
    Ok(vec![Changed::of(key)])
}

fn has_fence(connection: &Connection, key: Key, fence: i64) -> Result<bool> {
    connection.prepare_cached(HAS_FENCE)?.exists([key, fence])
}

/// False if the revision's number is taken.
fn insert_row(connection: &Connection, key: Key, revision: RevisionRow, moves: String) -> Result<bool> {
    let values = std::iter::once(key.into()).chain(revision.into_values(moves));
    Ok(connection.prepare_cached(INSERT_REVISION)?.execute(params_from_iter(values))? > 0)
}

fn create(connection: &Connection, new: Creation, events: &mut Vec<u8>) -> Result<Vec<Changed>> {
    let Creation { game, kept_tags, indexed_labels, first, segment, annotations, identity, .. } = new;
    let identity = identity.map_or(Value::Null, |identity| Value::Bytes(identity.0));
    let as_packed = match segment {
        Some(_) => [first.row.time.into(), first.row.number.into(), first.row.result.as_str().into()],
        None => [Value::Null, 0.into(), Value::Null],
    };
    let values = game.into_iter().chain([kept_tags]).chain(as_packed).chain([identity]);
    if connection.prepare_cached(INSERT_GAME)?.execute(params_from_iter(values))? == 0 {
        return Ok(Vec::new());
    }
    let key = connection.last_insert_rowid();
    labels::index(connection, key, &indexed_labels)?;
    if let Some(annotations) = annotations {
        connection.prepare_cached(INSERT_ANNOTATIONS)?.execute(params![key, annotations])?;
    }
    let Some(segment) = segment else { return insert_revision(connection, key, first, events) };
    packing::insert_segment(connection, key, &segment)?;
    StoredEvent::Revision { event: first.event, key, revision: first.row.number }.write(events);
    Ok(vec![Changed::of(key)])
}

fn insert_revision(connection: &Connection, key: Key, new: NewRevision, events: &mut Vec<u8>) -> Result<Vec<Changed>> {
    let NewRevision { row: revision, moves, due, event } = new;
    let event = StoredEvent::Revision { event, key, revision: revision.number };
    let ended = revision.ends_game().then_some(revision.time);
    let set_time = if revision.overrules() { OVERRULE } else { SET_END };
    if !insert_row(connection, key, revision, moves)? {
        return Ok(Vec::new());
    }
    event.write(events);
    if let Some(time) = ended {
        connection.prepare_cached(set_time)?.execute(params![time, key])?;
    }
    match due {
        Due::Untimed => {}
        Due::Never => drop(connection.prepare_cached(CLEAR_DEADLINE)?.execute([key])?),
        Due::At(time) => drop(connection.prepare_cached(BRING_FORWARD)?.execute([key, time])?),
    }
    Ok(vec![Changed::of(key)])
}
