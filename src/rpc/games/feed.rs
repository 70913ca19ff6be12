//! `WatchGames`.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use prost::Message;

use super::output::{self, Detail};
use super::{CallLog, Shared, input};
use crate::games::{Cursor, EventKind, FeedFilter, FeedItem, FeedStart};
use crate::proto::{self, WatchGamesRequest, WatchGamesResponse};
use crate::rpc::output::{ToWire, same_variants};
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, Reply, ReplySource, Result};
use crate::text::quoted;

/// The number of `WatchGamesResponse.game`.
const GAME_FIELD: u32 = 4;

same_variants!(EventKind => EventKind: Started Changed Ended Labelled Deleted);

/// A `WatchGamesResponse`. Its game is already encoded, so that one encoding serves every reader at the feed's head.
pub(crate) struct FeedReply {
    without_game: WatchGamesResponse,
    game: Option<Bytes>,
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
                game = event.encoded_game(is_brief, |game| output::game_in(detail, game).encode_to_vec().into());
            }
        }
        Self { without_game, game }
    }

    pub(crate) fn cursor(&self) -> &str {
        &self.without_game.cursor
    }
}

impl Reply for FeedReply {
    fn protobuf_len(&self) -> usize {
        let game = self.game.as_ref().map_or(0, |game| prost::encoding::bytes::encoded_len(GAME_FIELD, game));
        self.without_game.encoded_len() + game
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        self.without_game.encode_raw(out);
        if let Some(game) = &self.game {
            prost::encoding::bytes::encode(GAME_FIELD, game, out);
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        let game = self.game.clone().map(proto::Game::decode).transpose().map_err(CallError::bug)?;
        WatchGamesResponse { game, ..self.without_game.clone() }.write_json(out)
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
            // Bookmarks always come. A list with nothing else asks for no event.
            proto::EventKind::Bookmark => {}
        }
    }
    Ok(FeedFilter { kinds, labels: input::labels(request.labels)?, any_labels: input::any_labels(request.any_labels)? })
}
