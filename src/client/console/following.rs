//! Follows a game while the player types.

use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::Streaming;

use crate::client::{Client, Failure};
use crate::proto::{Game, StatusReply, StatusRequest, WatchRequest, WatchResponse};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub(super) enum News {
    Revision(Box<WatchResponse>),
    /// The server is back. Only `Status` has the time that an outage has added to the clock.
    Reconnected(Box<StatusReply>),
    Notice(String),
}

struct Follower<'a> {
    client: &'a Client,
    request: WatchRequest,
    revisions: Option<Streaming<WatchResponse>>,
    is_cut_off: bool,
    has_given_up: bool,
}

/// Follows the game until it ends.
pub(super) fn follow<'a>(client: &'a Client, game: &Game) -> BoxStream<'a, News> {
    let request = WatchRequest {
        game_id: game.game_id.clone(),
        after_revision: game.revision,
        until_current: false,
        ..Default::default()
    };
    let follower = Follower { client, request, revisions: None, is_cut_off: false, has_given_up: false };
    stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) }).fuse().boxed()
}

impl Follower<'_> {
    async fn next(&mut self) -> Option<News> {
        while !self.has_given_up {
            let failure = match self.try_next().await {
                Ok(news) => return news,
                Err(failure) => failure,
            };
            self.revisions = None;
            if let Failure::Input(why) | Failure::Denied(why) | Failure::Refused { message: why, .. } = failure {
                self.has_given_up = true;
                return Some(News::Notice(format!("The game cannot be followed any more: {why}")));
            } else if !std::mem::replace(&mut self.is_cut_off, true) {
                return Some(News::Notice("The server cannot be reached; trying again.".to_owned()));
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
        None
    }

    async fn try_next(&mut self) -> Result<Option<News>, Failure> {
        let revisions = match &mut self.revisions {
            Some(revisions) => revisions,
            none => none.insert(self.client.server.games().watch(self.request.clone()).await?.into_inner()),
        };
        if self.is_cut_off {
            let request = StatusRequest { game_id: self.request.game_id.clone(), ..Default::default() };
            let status = self.client.server.games().status(request).await?.into_inner();
            self.is_cut_off = false;
            return Ok(Some(News::Reconnected(Box::new(status))));
        }
        let Some(response) = revisions.message().await? else { return Ok(None) };
        self.request.after_revision = response.game.as_ref().map_or(self.request.after_revision, |game| game.revision);
        Ok(Some(News::Revision(Box::new(response))))
    }
}
