//! `ExportGames`. Each message is one page, whose parts are read and written side by side. Between pages it holds nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use prost::encoding::message::encoded_len;
use tokio::time::sleep;

use super::view::View;
use super::{CallLog, Shared, input, output, pgn};
use crate::games::{Activity, Conditions, Key, KeyedGame, Place, WholeGame};
use crate::limits::Caller;
use crate::proto::{ExportGamesRequest, ExportGamesResponse, ExportedGame};
use crate::rpc::{CallError, Cost, MAX_MESSAGE_BYTES, ReplySource, Result};
use crate::text::printable;

const PARTS_A_PAGE: usize = 8;
/// A part has as many games as should come to this much, going by the page before. It is cut short at twice as much.
const BYTES_A_PART: usize = 160 << 10;
const MOST_GAMES_A_PART: usize = 256;
const MOST_GAMES_A_PAGE_WHEN_LIVE: usize = 32;
/// While games are being played, an export rests for as long as its last page took, up to this.
const LONGEST_REST: Duration = Duration::from_millis(10);
const FIRST_GAMES_A_PART: usize = 8;
/// Leaves room for the page token, and for the lists of ids.
const MAX_PAGE_BYTES: usize = MAX_MESSAGE_BYTES - 1024;
const ID_BYTES: usize = input::MAX_ID_BYTES + 4;

struct Export {
    shared: Arc<Shared>,
    caller: Caller,
    conditions: Conditions,
    with_positions: bool,
    /// `None` once the last page has been sent.
    place: Option<Place>,
    games_a_part: usize,
    /// Their count when the last page was begun.
    live_changes: u64,
    last_page_took: Duration,
}

/// A game on its way into a page.
struct Written {
    key: Key,
    /// It has only its id if it is damaged.
    game: ExportedGame,
    is_too_large: bool,
    bytes: usize,
}

/// The games of one part.
struct Part {
    games: Vec<Written>,
    /// The last key that it has dealt with, if that is not its last.
    cut_after: Option<Key>,
}

impl Export {
    async fn next_page(&mut self, place: Place) -> Result<ExportGamesResponse> {
        // While games are being played, it leaves them the other cores, rests, and sends little at a time.
        let earlier_changes = std::mem::replace(&mut self.live_changes, self.shared.queues.live_changes());
        let games = if self.live_changes == earlier_changes {
            PARTS_A_PAGE * self.games_a_part
        } else {
            sleep(LONGEST_REST.min(self.last_page_took)).await;
            MOST_GAMES_A_PAGE_WHEN_LIVE.min(self.games_a_part)
        };
        let _permit = self.shared.queues.acquire(Cost::LargeRead, &self.caller).await?;
        let started = Instant::now();
        let found = self.shared.games.matching_keys(self.conditions.clone(), place, games);
        let (keys, mut next) = found.await.map_err(|error| CallError::of_game("", error))?;
        let parts = try_join_all(keys.chunks(self.games_a_part).map(|keys| self.part(keys))).await?;

        let mut page = ExportGamesResponse::default();
        let mut bytes = 0;
        let mut last_key = None;
        'parts: for Part { games, cut_after } in parts {
            for Written { key, game, is_too_large, bytes: own_bytes } in games {
                if last_key.is_some() && bytes + own_bytes > MAX_PAGE_BYTES {
                    next = last_key;
                    break 'parts;
                }
                bytes += own_bytes;
                last_key = Some(key);
                page.too_large_game_ids.extend(is_too_large.then(|| game.game_id.clone()));
                if game.pgn.is_empty() {
                    tracing::warn!(
                        method = "ExportGames",
                        game_id = game.game_id,
                        "left a damaged game out of an export"
                    );
                    page.damaged_game_ids.push(game.game_id);
                } else {
                    page.games.push(game);
                }
            }
            if cut_after.is_some() {
                next = cut_after;
                break;
            }
        }
        if let Some(bytes_a_game) = bytes.checked_div(page.games.len()) {
            self.games_a_part = (BYTES_A_PART / bytes_a_game.max(1)).clamp(1, MOST_GAMES_A_PART);
        }
        self.place = next.map(|after| Place { after, ..place });
        page.next_page_token = self.place.map(input::page_token).unwrap_or_default();
        self.last_page_took = started.elapsed();
        Ok(page)
    }

    async fn part(&self, keys: &[Key]) -> Result<Part> {
        let pace = self.shared.queues.archive_pace();
        let mut unread = keys;
        let stored = self.shared.games.whole_games(&mut unread, &self.caller, pace).await;
        let mut stored = stored.map_err(|error| CallError::of_game("", error))?;
        let cut_after = keys[..keys.len() - unread.len()].last().copied().filter(|_| !unread.is_empty());
        // One may have ended since it was found.
        let wants_active = self.conditions.state == Some(Activity::Active);
        stored.retain(|game| !wants_active || game.whole.as_ref().is_none_or(|whole| whole.game.outcome.is_none()));

        let with_positions = self.with_positions;
        let writing = async move {
            let mut games: Vec<Written> = Vec::with_capacity(stored.len());
            let mut bytes = 0;
            for game in stored {
                if bytes > 2 * BYTES_A_PART {
                    return Part { cut_after: games.last().map(|last| last.key), games };
                }
                bytes += games.push_mut(write(game, with_positions).await).bytes;
                pace.yield_after(games.len()).await;
            }
            Part { games, cut_after }
        };
        Ok(self.shared.pool.run(&self.caller, writing).await?)
    }
}

async fn write(KeyedGame { key, id, whole }: KeyedGame, with_positions: bool) -> Written {
    let describe = async |whole: WholeGame| {
        let line = whole.line.play_through().await.ok()?;
        let pgn = pgn::export(&View::Backend, &whole, &line).ok()?;
        Some((pgn, if with_positions { output::played_moves(&line, true) } else { Vec::new() }))
    };
    let (pgn, moves) = match whole {
        Some(whole) => describe(whole).await.unwrap_or_default(),
        None => Default::default(),
    };
    let mut game = ExportedGame { game_id: printable(&id), pgn, moves };
    // Any field number below 16 takes as much room.
    let mut bytes = encoded_len(1, &game);
    let is_too_large = bytes > MAX_PAGE_BYTES;
    if is_too_large {
        game.moves = Vec::new();
        bytes = encoded_len(1, &game) + ID_BYTES;
    }
    Written { key, game, is_too_large, bytes }
}

pub(super) async fn export(
    shared: Arc<Shared>,
    log: CallLog,
    request: ExportGamesRequest,
) -> Result<ReplySource<ExportGamesResponse>> {
    let work = async |log: &mut CallLog| {
        let filter = request.filter.unwrap_or_default();
        let export = Export {
            live_changes: shared.queues.live_changes(),
            shared,
            caller: log.caller().clone(),
            with_positions: request.include_positions,
            place: Some(input::page_start(&filter).map_err(|error| error.within("filter"))?),
            conditions: input::conditions(filter).map_err(|error| error.within("filter"))?,
            games_a_part: FIRST_GAMES_A_PART,
            last_page_took: Duration::ZERO,
        };
        let pages = stream::try_unfold(Box::new(export), |mut export| async move {
            let Some(place) = export.place else { return Ok(None) };
            Ok(Some((export.next_page(place).await?, export)))
        });
        Ok(pages.boxed().into())
    };
    log.follow("", work).await
}
