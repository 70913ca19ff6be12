//! Opens `GameService` for another program's server, with `chess-server`'s default settings.

use std::sync::Arc;

use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::Error;
use super::health::Health;
use super::settings::{DEFAULT_POSTGRES_CONNECTIONS, DEFAULT_STORE_LIMITS, default_retention};
use crate::games::GameKeeper;
use crate::limits::ThreadPool;
use crate::rpc::{Games, TicketSettings};
use crate::store::{Pooling, StoreAddress, StoreSettings};

impl Games {
    /// Opens an SQLite file, `memory`, or a `postgres://` URL, as `chess-server --store` does.
    ///
    /// It starts the background work on the current tokio runtime: flags fall, the feed is published, and finished games
    /// are packed. Other programs, and `chess-server`, may use the same store at the same time.
    pub async fn open(store: &str) -> Result<Self, Error> {
        let address = StoreAddress::parse(store).map_err(|cause| format!("the store: {cause}"))?;
        let name = address.describe();
        let settings = StoreSettings {
            address,
            postgres_connections: DEFAULT_POSTGRES_CONNECTIONS,
            postgres_pooling: Pooling::Auto,
            forgets_traces: false,
        };
        let pool = ThreadPool::of_host();
        let keeper = GameKeeper::open(settings, pool.clone()).await;
        let keeper = Arc::new(keeper.map_err(|cause| format!("the store {name}: {cause}"))?);

        let mut games =
            Self::new(keeper.clone(), pool, DEFAULT_STORE_LIMITS, TaskTracker::new(), TicketSettings::default());
        let retention = default_retention()?;
        let work = tokio::spawn(async move {
            // After a failure, the feed and packing wait until a check has found the store well again.
            let health = Health::start(keeper.clone()).await;
            tokio::join!(keeper.run_background_work(retention), health.follow_store());
        });
        games.background_work = Some(Arc::new(AbortOnDropHandle::new(work)));
        Ok(games)
    }
}
