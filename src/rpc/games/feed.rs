//! `WatchGames`.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use prost::Message;

use super::output::Detail;
use super::shared_game::SharedGame;
use super::view::View;
use super::{CallLog, Shared, input};
use crate::games::{Cursor, EventKind, FeedFilter, FeedItem, FeedStart};
use crate::proto::{self, WatchGamesRequest, WatchGamesResponse};
use crate::rpc::output::{ToWire, same_variants};
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, Reply, ReplySource, Result};
use crate::text::quoted;

same_variants!(EventKind => EventKind: Started Changed Ended Labelled Deleted Overruled);

/// A `WatchGamesResponse`.
pub(crate) struct FeedReply {
    without_game: WatchGamesResponse,
    game: Option<SharedGame>,
}

impl FeedReply {
    fn of(item: FeedItem<'_>, is_brief: bool) -> Self {
        let mut without_game = WatchGamesResponse::default();
        let mut game = None;
        match item {
            FeedItem::Bookmark(cursor) => {
                without_game.cursor = cursor.to_string();
                without_game.set_kind(proto::EventKind::Bookmark);
            }
            FeedItem::Event(event) => {
                without_game.cursor = event.cursor.to_string();
                without_game.set_kind(event.kind.to_wire());
                without_game.game_id.clone_from(&event.game_id);
                let detail = Detail::WithoutLegalMoves.or_brief(is_brief);
                game = event.revision.clone().map(|revision| SharedGame { revision, detail, view: View::Backend });
            }
        }
        Self { without_game, game }
    }

    pub(crate) fn cursor(&self) -> &str {
        &self.without_game.cursor
    }

    pub(super) fn message(&self) -> WatchGamesResponse {
        WatchGamesResponse { game: self.game.as_ref().map(SharedGame::message), ..self.without_game.clone() }
    }
}

impl Reply for FeedReply {
    fn protobuf_len(&self) -> usize {
        self.without_game.encoded_len() + self.game.as_ref().map_or(0, SharedGame::rough_protobuf_len)
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        self.message().encode_raw(out);
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        match &self.game {
            Some(game) => game.write_json_within(&self.without_game, out),
            None => self.without_game.write_json(out),
        }
    }
}

pub(super) async fn watch(
    shared: Arc<Shared>,
    log: CallLog,
    request: WatchGamesRequest,
) -> Result<ReplySource<FeedReply>> {
    let of_feed = |error| CallError::of_game("", error);
    let work = async |log: &mut CallLog| {
        let start = start(&request)?;
        let WatchGamesRequest { until_current, brief, .. } = request;
        let opening = shared.games.read_feed(start, until_current, filter(request)?, log.caller().clone());
        let reader = opening.await.map_err(of_feed)?;
        let replies = stream::try_unfold((reader, shared.games.clone()), move |(mut reader, games)| async move {
            let Some(item) = reader.next().await.map_err(of_feed)? else { return Ok(None) };
            let mut reply = FeedReply::of(item, brief);
            reply.without_game.server_time = Some(timestamp(games.now().await.map_err(of_feed)?));
            Ok(Some((reply, (reader, games))))
        });
        Ok(replies.boxed().into())
    };
    log.follow("", work).await
}

fn start(request: &WatchGamesRequest) -> Result<FeedStart> {
    match (request.after_cursor.as_str(), request.from_start) {
        ("", false) => Ok(FeedStart::Now),
        ("", true) => Ok(FeedStart::Oldest),
        (_, true) => Err(CallError::invalid("from_start", "give it or after_cursor, not both")),
        (text, false) => Cursor::parse(text).map(FeedStart::After).ok_or_else(|| {
            CallError::invalid("after_cursor", format_args!("{} is not a cursor of WatchGames", quoted(text)))
        }),
    }
}

fn filter(request: WatchGamesRequest) -> Result<FeedFilter> {
    let mut kinds = None;
    for (place, number) in request.kinds.iter().enumerate() {
        let field = format!("kinds[{place}]");
        let wanted: &mut Vec<_> = kinds.get_or_insert_default();
        match crate::rpc::input::known(&field, *number)? {
            proto::EventKind::Unspecified => return Err(CallError::invalid(field, "it is unspecified")),
            proto::EventKind::Started => wanted.push(EventKind::Started),
            proto::EventKind::Changed => wanted.push(EventKind::Changed),
            proto::EventKind::Ended => wanted.push(EventKind::Ended),
            proto::EventKind::Labelled => wanted.push(EventKind::Labelled),
            proto::EventKind::Deleted => wanted.push(EventKind::Deleted),
            proto::EventKind::Overruled => wanted.push(EventKind::Overruled),
            // Bookmarks always come. A list with nothing else asks for no event.
            proto::EventKind::Bookmark => {}
        }
    }
    Ok(FeedFilter { kinds, labels: input::labels(request.labels)?, any_labels: input::any_labels(request.any_labels)? })
}
