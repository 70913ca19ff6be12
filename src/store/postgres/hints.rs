//! Tells other servers of new revisions, and hears of theirs, by `NOTIFY`.
//!
//! `NOTIFY` takes a cluster-wide lock at commit, so hints go in batches after the change itself.
//! Watchers poll as well, so a lost hint only costs time.

use std::fmt::Write;
use std::time::Duration;

use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::{sleep, timeout};
use tokio_postgres::types::Type;
use tokio_postgres::{AsyncMessage, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use crate::store::{HintSink, Key, TIMEOUT};

/// Keeps a payload under PostgreSQL's 8,000 bytes.
const BATCH: usize = 250;
const PAUSE: Duration = Duration::from_millis(5);
const RECONNECT: Duration = Duration::from_millis(500);

pub(super) struct Hints {
    outgoing: Sender<(Key, i32)>,
    _task: AbortOnDropHandle<()>,
}

impl Hints {
    pub(super) fn start(config: Config, tls: MakeRustlsConnect, sink: HintSink) -> Self {
        let (outgoing, mut queue) = mpsc::channel(16 * BATCH);
        let task = tokio::spawn(async move {
            loop {
                exchange(&config, &tls, &sink, &mut queue).await;
                sleep(RECONNECT).await;
            }
        });
        Self { outgoing, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn announce(&self, key: Key, revision: i32) {
        let _ = self.outgoing.try_send((key, revision));
    }
}

/// Sends and receives on one connection, until it fails.
async fn exchange(config: &Config, tls: &MakeRustlsConnect, sink: &HintSink, queue: &mut Receiver<(Key, i32)>) {
    let Ok(Ok((client, mut connection))) = timeout(TIMEOUT, config.connect(tls.clone())).await else { return };
    let receive = async {
        while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
            let AsyncMessage::Notification(notification) = message else { continue };
            for hint in notification.payload().split(' ') {
                if let Some((Ok(key), Ok(revision))) =
                    hint.split_once(':').map(|(key, revision)| (key.parse(), revision.parse()))
                {
                    sink(key, revision);
                }
            }
        }
    };
    tokio::select! {
        () = receive => {}
        _ = send(&client, queue) => {}
    }
}

async fn send(client: &Client, queue: &mut Receiver<(Key, i32)>) -> Option<()> {
    timeout(TIMEOUT, client.batch_execute("LISTEN chess_rules")).await.ok()?.ok()?;
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, BATCH).await > 0 {
        let is_full = batch.len() == BATCH;
        let mut payload = String::new();
        for (key, revision) in batch.drain(..) {
            let _ = write!(payload, "{key}:{revision} ");
        }
        let sql = "SELECT pg_notify('chess_rules', $1)";
        timeout(TIMEOUT, client.query_typed(sql, &[(&payload, Type::TEXT)])).await.ok()?.ok()?;
        if !is_full {
            sleep(PAUSE).await;
        }
    }
    None
}
