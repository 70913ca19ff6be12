//! Tells other servers of new revisions, and hears of theirs, by `NOTIFY`.
//!
//! `NOTIFY` takes a cluster-wide lock at commit, so hints go in batches after the change itself.
//! Watchers poll as well, so a lost hint only costs time. Behind a pooler that shares sessions we do not listen:
//! the `LISTEN` would stay with the session, and its next client would get our hints.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::{sleep, timeout};
use tokio_postgres::Notification;
use tokio_postgres::types::Type;
use tokio_util::task::AbortOnDropHandle;

use super::pool::ConnectionPool;
use super::session::Session;
use crate::store::{HintSink, Key, TIMEOUT};

/// Keeps a payload under PostgreSQL's 8,000 bytes.
const BATCH: usize = 250;
const PAUSE: Duration = Duration::from_millis(5);
const RECONNECT: Duration = Duration::from_millis(500);
/// After this long with nothing to send, the connection is asked whether it is still there.
const QUIET: Duration = Duration::from_secs(5);

pub(super) struct Hints {
    outgoing: Sender<(Key, i32)>,
    is_listening: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

impl Hints {
    pub(super) fn start(pool: Arc<ConnectionPool>, sink: HintSink) -> Self {
        let (outgoing, mut queue) = mpsc::channel(16 * BATCH);
        let is_listening = Arc::new(AtomicBool::new(false));
        let listens = is_listening.clone();
        let task = tokio::spawn(async move {
            loop {
                exchange(&pool, sink.clone(), &mut queue, &listens).await;
                listens.store(false, Relaxed);
                sleep(RECONNECT).await;
            }
        });
        Self { outgoing, is_listening, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn announce(&self, key: Key, revision: i32) {
        let _ = self.outgoing.try_send((key, revision));
    }

    pub(super) fn is_listening(&self) -> bool {
        self.is_listening.load(Relaxed)
    }
}

fn pass_on(notification: &Notification, sink: &HintSink) {
    for (key, revision) in notification.payload().split(' ').filter_map(|hint| hint.split_once(':')) {
        if let (Ok(key), Ok(revision)) = (key.parse(), revision.parse()) {
            sink(key, revision);
        }
    }
}

/// Sends and receives on one connection, until it fails.
async fn exchange(
    pool: &ConnectionPool,
    sink: HintSink,
    queue: &mut Receiver<(Key, i32)>,
    listens: &AtomicBool,
) -> Option<()> {
    let link = pool.connector.connect().await.ok()?;
    let hear = move |notification| pass_on(&notification, &sink);
    let mut session = timeout(TIMEOUT, Session::open(link, pool.pooling, hear)).await.ok()?.ok()?;
    if !session.is_shared() {
        timeout(TIMEOUT, session.client.batch_execute("LISTEN chess_rules")).await.ok()?.ok()?;
        listens.store(true, Relaxed);
    }
    let mut batch = Vec::new();
    loop {
        tokio::select! {
            _ = session.closed() => return None,
            _ = timeout(QUIET, queue.recv_many(&mut batch, BATCH)) => {}
        }
        let is_full = batch.len() == BATCH;
        let mut payload = String::new();
        for (key, revision) in batch.drain(..) {
            let _ = write!(payload, "{key}:{revision} ");
        }
        let sql = "SELECT pg_notify('chess_rules', $1) WHERE $1 <> ''";
        timeout(TIMEOUT, session.client.query_typed(sql, &[(&payload, Type::TEXT)])).await.ok()?.ok()?;
        if !is_full {
            sleep(PAUSE).await;
        }
    }
}
