//! The pool, and one statement on it.

use deadpool_postgres::{Manager, Object, Pool, PoolError};
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::format;
use crate::store::{Result, StoreError, TIMEOUT};

#[derive(Clone)]
pub(super) struct Connections(pub(super) Pool);

impl Connections {
    pub(super) fn new(config: Config, tls: MakeRustlsConnect, most: usize) -> Result<Self> {
        let pool = Pool::builder(Manager::new(config, tls)).max_size(most).build();
        pool.map(Self).map_err(|error| StoreError::Refused(error.to_string()))
    }

    pub(super) async fn query(&self, sql: &'static str, values: &[impl ToSql + Sync]) -> Result<Vec<Row>> {
        let query = async {
            let client = self.0.get().await.map_err(|error| match error {
                PoolError::Backend(error) => error.into(),
                other => StoreError::Unavailable(other.to_string()),
            })?;
            Lease(Some(client)).query(sql, values).await
        };
        timeout(TIMEOUT, query).await.map_err(|_| StoreError::timed_out())?
    }
}

/// A connection that goes back to the pool only after a success. One that failed or hung may be
/// read-only after a failover, or dead, or not yet readied.
struct Lease(Option<Object>);

impl Lease {
    async fn query(mut self, sql: &'static str, values: &[impl ToSql + Sync]) -> Result<Vec<Row>> {
        let Some(client) = &mut self.0 else { return Err(StoreError::timed_out()) };
        if Object::metrics(client).recycle_count == 0 {
            format::prepare(client).await?;
        }
        let values: Vec<&(dyn ToSql + Sync)> = values.iter().map(|value| value as _).collect();
        let rows = client.query(&client.prepare_cached(sql).await?, &values).await?;
        self.0 = None;
        Ok(rows)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}
