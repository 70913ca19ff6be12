//! What ends a stream from outside: its deadline, its credential, its place, its game, and the server's own end.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep, sleep_until};

use super::peer::Peer;
use crate::limits::WatchPlace;
use crate::rpc::{CallError, Method, SourceLoss};
use crate::server::access::Credential;
use crate::telemetry::Limit;

/// A reader that takes its batch within this time gets the stream's proper error, and not a reset.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct StreamTerms {
    pub(super) peer: Arc<Peer>,
    pub(super) method: &'static Method,
    pub(super) deadline: Option<Instant>,
    pub(super) credential: Option<Credential>,
    pub(super) place: Option<WatchPlace>,
    pub(super) source_loss: Option<SourceLoss>,
}

impl StreamTerms {
    /// Waits until the caller may no longer have the stream, and says why.
    pub(super) async fn until_broken(self: Arc<Self>) -> CallError {
        let Self { peer, method, deadline, credential, place, .. } = &*self;
        let guarded = peer.server.access.as_ref().zip(credential.as_ref());
        let revoked = guarded.map(|(access, credential)| access.until_revoked(credential, method));
        tokio::select! {
            biased;
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => CallError::deadline_passed(),
            Some(error) = OptionFuture::from(revoked) => error,
            Some(()) = OptionFuture::from(place.as_ref().map(WatchPlace::until_displaced)) => {
                peer.close_if_spectators_have_no_place();
                Limit::Spectators.into()
            }
            else => std::future::pending().await,
        }
    }

    /// For a stream whose batch is not being read, and which therefore is not polled. Waits until it must be dropped.
    pub(super) async fn until_pointless(self: Arc<Self>) {
        sleep(GRACE).await;
        // Boxed, because nearly every batch has left long before.
        let has_ended = Box::pin(async {
            tokio::select! {
                _ = self.clone().until_broken() => {}
                Some(()) = OptionFuture::from(self.source_loss.as_ref().map(|until_lost| until_lost())) => {}
                () = self.peer.server.stopping.cancelled() => {}
            }
        });
        has_ended.await;
    }
}
