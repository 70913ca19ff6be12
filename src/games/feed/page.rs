//! Reads the events after a cursor, with the revisions that they name.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::{Cursor, Feed, FeedFilter};
use crate::games::model::stored::header::Header;
use crate::games::{Error, Result, SharedRevision, Snapshot};
use crate::limits::{Caller, PageRoom};
use crate::store::{self, Batch, EventKind, Key, RevisionRow, StoredEvent};
use crate::telemetry::METRICS;
use crate::text::printable;

/// Roughly the memory of an event with few labels, once it has been encoded.
const EVENT_BYTES: usize = 4 << 10;
pub(super) const MOST_PAGE_BYTES: usize = 512 * EVENT_BYTES;
/// However many readers have stopped, one that goes on gets a few events with each read.
const LEAST_PAGE_BYTES: usize = 4 * EVENT_BYTES;
/// Decoding more events than this is work for the thread pool, which yields after as many.
const FEW_EVENTS: usize = 32;

pub(super) struct FeedPage {
    pub(super) events: Vec<FeedEvent>,
    /// After the last event that was looked at, whether or not it was wanted.
    pub(super) end: Cursor,
    /// How many batches it has looked into. It is 0 if the feed had nothing after the cursor.
    pub(super) batches_used: usize,
    /// When its first batch was published.
    pub(super) published: Option<i64>,
    /// By when the store had been read.
    pub(super) read: Instant,
    _room: Option<PageRoom>,
}

pub(crate) struct FeedEvent {
    pub(crate) cursor: Cursor,
    pub(crate) kind: EventKind,
    changes_labels: bool,
    pub(crate) game_id: String,
    /// `None` if the game is deleted or damaged.
    pub(crate) revision: Option<Arc<SharedRevision>>,
}

/// An event, before its revision has been read.
struct Entry {
    cursor: Cursor,
    kind: EventKind,
    changes_labels: bool,
    game_id: String,
    /// The key and the revision. `None` for a deletion.
    revision: Option<(Key, i32)>,
    /// `None` for a deletion, or if the game is damaged.
    header: Option<Arc<Header>>,
}

impl FeedEvent {
    pub(super) fn passes(&self, filter: &FeedFilter) -> bool {
        let labels = self.revision.as_ref().map(|revision| &revision.game.header.row.labels);
        filter.wants(self.kind, self.changes_labels, labels)
    }
}

impl FeedPage {
    pub(super) fn empty(end: Cursor) -> Self {
        Self { events: Vec::new(), end, batches_used: 0, published: None, read: Instant::now(), _room: None }
    }
}

impl Feed {
    /// Fails if the feed cannot go on from `after`.
    pub(super) async fn read_page(
        &self,
        after: Cursor,
        filter: &FeedFilter,
        most_batches: usize,
        caller: &Caller,
    ) -> Result<FeedPage> {
        let (batches, place) = self.batches_after(after, most_batches).await?;
        let mut room = self.page_budget.take(LEAST_PAGE_BYTES, MOST_PAGE_BYTES);
        let mut page = FeedPage { published: batches.first().map(|batch| batch.time), ..FeedPage::empty(after) };
        let entries = scan(&batches, place, filter, room.bytes() / EVENT_BYTES, &mut page)?;
        drop(batches);

        let mut entries = self.with_headers(entries, filter).await?;
        if let Some(end) = cut_to_fit(&mut entries, &mut room) {
            page.end = end;
        }
        page._room = Some(room);
        let mut rows = HashMap::new();
        if entries.iter().any(|entry| entry.revision.is_some()) {
            METRICS.feed_reads.inc();
            rows = self.store.revisions_among(entries.iter().filter_map(|entry| entry.revision).collect()).await?;
        }
        page.events = if entries.len() > FEW_EVENTS {
            self.pool.run(caller, decode(entries, rows)).await.map_err(Error::from)?
        } else {
            decode(entries, rows).await
        };
        Ok(page)
    }

    /// The batches that have events after the cursor, and how many of the first one's events it has passed.
    pub(super) async fn batches_after(&self, after: Cursor, most: usize) -> Result<(Vec<Batch>, u32)> {
        let read = async || {
            METRICS.feed_reads.inc();
            self.store.batches(after.next_batch(), most).await
        };
        let mut batches = read().await?;
        if batches.is_empty() {
            let Err(error) = after.check_at_end(self.read_head().await?.end) else { return Ok((batches, 0)) };
            // The head may be further on only because a batch was published between the two reads.
            batches = read().await?;
            if batches.is_empty() {
                return Err(Error::Cursor(error));
            }
        }
        let place = batches.first().map_or(Ok(0), |first| after.place_in(first)).map_err(Error::Cursor)?;
        Ok((batches, place))
    }

    /// Looks up each entry's game, and leaves out those that are deleted by now or whose labels are not wanted.
    async fn with_headers(&self, mut entries: Vec<Entry>, filter: &FeedFilter) -> Result<Vec<Entry>> {
        let mut keys: Vec<Key> = entries.iter().filter_map(|entry| entry.revision).map(|(key, _)| key).collect();
        if keys.is_empty() {
            return Ok(entries);
        }
        keys.sort_unstable();
        keys.dedup();
        METRICS.feed_reads.inc();
        let found = self.store.games_by_key(&keys).await?.into_iter();
        let games: HashMap<_, _> =
            found.map(|(key, id, row)| (key, (id, row.ok().and_then(|row| Header::read(row).ok())))).collect();
        entries.retain_mut(|entry| {
            let Some((key, _)) = entry.revision else { return true };
            let Some((id, header)) = games.get(&key) else { return false };
            entry.game_id.clone_from(id);
            entry.header.clone_from(header);
            filter.wants(entry.kind, entry.changes_labels, header.as_ref().map(|header| &header.row.labels))
        });
        Ok(entries)
    }
}

/// Collects up to `most` events of the wanted kinds, from `place` in the first batch on. It moves `page.end` along.
fn scan(
    batches: &[Batch],
    mut place: u32,
    filter: &FeedFilter,
    most: usize,
    page: &mut FeedPage,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for batch in batches {
        // A batch that does not follow the one before must be the first of a page, where its cursor is checked.
        if page.batches_used > 0 && page.end != Cursor::before(batch) {
            break;
        }
        page.batches_used += 1;
        let batch_end = Cursor::after_batch(batch.number, batch.mark);
        let mut unread = batch.events.as_slice();
        let mut passed = 0;
        while !unread.is_empty() {
            let event = StoredEvent::read(&mut unread).map_err(|_| Error::DamagedFeed)?;
            passed += 1;
            if passed <= place || !filter.wants_kind(event.kind()) {
                continue;
            }
            let cursor = if unread.is_empty() { batch_end } else { Cursor::within(batch, passed) };
            let (game_id, revision) = match event {
                StoredEvent::Revision { key, revision, .. } => (String::new(), Some((key, revision))),
                StoredEvent::Deletion { id, .. } => (id.to_owned(), None),
            };
            let changes_labels = event.changes_labels();
            entries.push(Entry { cursor, kind: event.kind(), changes_labels, game_id, revision, header: None });
            if entries.len() == most {
                page.end = cursor;
                return Ok(entries);
            }
        }
        page.end = batch_end;
        place = 0;
    }
    Ok(entries)
}

/// Drops the entries for which large labels leave no room, and gives back the room that is not needed. If it has dropped
/// any, it returns the cursor of the last that stays.
fn cut_to_fit(entries: &mut Vec<Entry>, room: &mut PageRoom) -> Option<Cursor> {
    let count = entries.len();
    let mut bytes = 0;
    entries.retain(|entry| {
        let fits = bytes < room.bytes();
        // The labels are held once in the header, and once in the JSON.
        let label_bytes = entry.header.as_ref().map_or(0, |header| 2 * header.row.held_bytes());
        bytes += if fits { EVENT_BYTES.max(label_bytes) } else { 0 };
        fits
    });
    room.shrink_to(bytes);
    entries.last().filter(|_| entries.len() < count).map(|last| last.cursor)
}

async fn decode(entries: Vec<Entry>, rows: HashMap<(Key, i32), store::Result<RevisionRow>>) -> Vec<FeedEvent> {
    let mut events = Vec::with_capacity(entries.len());
    for (count, Entry { cursor, kind, changes_labels, game_id, revision, header }) in entries.into_iter().enumerate() {
        if count > 0 && count % FEW_EVENTS == 0 {
            tokio::task::yield_now().await;
        }
        let mut game = None;
        if let Some(revision) = revision {
            // With no row, the game has been deleted since its header was read.
            let Some(row) = rows.get(&revision) else { continue };
            game = header.zip(row.clone().ok()).and_then(|(header, row)| Snapshot::read(header, row).ok());
            if game.is_none() {
                // An error would stop every reader at this event, for ever.
                tracing::warn!(
                    method = "WatchGames",
                    game_id = printable(&game_id),
                    "left a damaged game out of an event"
                );
            }
        }
        events.push(FeedEvent { cursor, kind, changes_labels, game_id, revision: game.map(SharedRevision::new) });
    }
    events
}
