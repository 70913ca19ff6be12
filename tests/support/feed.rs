//! Short forms for the feed and for labels.

use std::collections::BTreeMap;
use std::time::Instant;

use chess_rules::proto::*;
use tonic::{Response, Streaming};

use super::PATIENCE;
use super::calls::{Games, Reply, new_game, retrying, words};

pub type Feed = Streaming<WatchGamesResponse>;

pub fn after(cursor: &str) -> WatchGamesRequest {
    WatchGamesRequest { after_cursor: cursor.to_owned(), ..Default::default() }
}

pub fn from_start() -> WatchGamesRequest {
    WatchGamesRequest { from_start: true, ..Default::default() }
}

/// Labels from text such as `event=open round=1`.
pub fn labels(text: &str) -> BTreeMap<String, String> {
    let pairs = text.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

pub fn labelled(id: &str, text: &str) -> StartRequest {
    StartRequest { labels: labels(text), ..new_game(id) }
}

pub fn is_bookmark(message: &WatchGamesResponse) -> bool {
    message.kind() == EventKind::Bookmark
}

/// Such as `CHANGED g 2`, or `DELETED g` for an event with no game.
pub fn outline(event: &WatchGamesResponse) -> String {
    let kind = event.kind().as_str_name().trim_start_matches("EVENT_KIND_");
    let revision = event.game.as_ref().map(|game| game.revision.to_string()).unwrap_or_default();
    format!("{kind} {} {revision}", event.game_id).trim_end().to_owned()
}

pub fn outlines(events: &[WatchGamesResponse]) -> Vec<String> {
    events.iter().map(outline).collect()
}

impl Games {
    pub async fn feed(&self, request: WatchGamesRequest) -> Reply<Feed> {
        self.stub().watch_games(request).await.map(Response::into_inner)
    }

    /// Every message that the request gets with `until_current`, the bookmarks too.
    pub async fn feed_messages(&self, request: WatchGamesRequest) -> Reply<Vec<WatchGamesResponse>> {
        let mut feed = self.feed(WatchGamesRequest { until_current: true, ..request }).await?;
        let mut messages = Vec::new();
        while let Some(message) = next_message(&mut feed).await? {
            messages.push(message);
        }
        Ok(messages)
    }

    /// Every event that the request gets with `until_current`.
    pub async fn events(&self, request: WatchGamesRequest) -> Reply<Vec<WatchGamesResponse>> {
        Ok(self.feed_messages(request).await?.into_iter().filter(|message| !is_bookmark(message)).collect())
    }

    /// A cursor that comes after every change acknowledged so far.
    pub async fn bookmark(&self) -> String {
        retrying(|| self.feed_messages(WatchGamesRequest::default())).await.unwrap().pop().unwrap().cursor
    }

    /// `set` is as for [`labels`], and `remove` is split at spaces.
    pub async fn set_labels(&self, id: &str, set: &str, remove: &str) -> Reply<SetLabelsResponse> {
        let request =
            SetLabelsRequest { game_id: id.to_owned(), set: labels(set), remove: words(remove), ..Default::default() };
        self.stub().set_labels(request).await.map(Response::into_inner)
    }
}

pub async fn next_message(feed: &mut Feed) -> Reply<Option<WatchGamesResponse>> {
    tokio::time::timeout(PATIENCE, feed.message()).await.expect("the feed went silent")
}

/// The next message that is no bookmark.
pub async fn next_event(feed: &mut Feed) -> Reply<WatchGamesResponse> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let message = next_message(feed).await?.expect("the feed closed");
        if !is_bookmark(&message) {
            return Ok(message);
        }
        assert!(Instant::now() < deadline, "only bookmarks came");
    }
}
