//! The shared store, for any number of servers.

mod connections;
mod format;
mod groups;
mod hints;
mod statements;
mod tls;
mod url;

use std::error::Error as _;
use std::time::Duration;

use tokio::time::timeout;

use super::database::{Database, Write};
use super::queries::Query;
use super::value::Value;
use super::{HintSink, Key, Result, StoreError};
use crate::text::printable;
use connections::Connections;
use groups::Groups;

/// How long start-up waits to learn whether the database is usable. `RulesService` needs none.
const FIRST_CONTACT: Duration = Duration::from_secs(1);

pub(super) struct Postgres {
    connections: Connections,
    creates: Groups,
    appends: Groups,
    hints: hints::Hints,
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(cause) = error.as_db_error() else {
            let source = error.source().map(|source| format!(": {source}")).unwrap_or_default();
            return Self::Unavailable(printable(&format!("{error}{source}")));
        };
        // Wrong credentials, database or schema; missing rights, tables or columns.
        let needs_operator = ["28", "3D", "3F", "42"].iter().any(|class| cause.code().code().starts_with(class));
        let message = printable(cause.message());
        if needs_operator { Self::Refused(message) } else { Self::Unavailable(message) }
    }
}

impl Postgres {
    pub(super) async fn open(url: &str, connections: usize, sink: HintSink) -> Result<Self> {
        let (config, tls) = url::parse(url)?;
        let connections = Connections::new(config.clone(), tls.clone(), connections)?;
        let store = Self {
            creates: Groups::start(connections.clone(), statements::CREATE),
            appends: Groups::start(connections.clone(), statements::APPEND),
            connections,
            hints: hints::Hints::start(config, tls, sink),
        };
        match timeout(FIRST_CONTACT, store.check()).await {
            Ok(Err(refused @ StoreError::Refused(_))) => Err(refused),
            _ => Ok(store),
        }
    }
}

#[async_trait::async_trait]
impl Database for Postgres {
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        self.connections.query(query.postgres, &values).await?.iter().map(|row| Ok(statements::values(row)?)).collect()
    }

    async fn write(&self, write: Write) -> Result<Vec<Key>> {
        let (sql, values) = match write {
            Write::Create(new) => {
                let (game, first, moves) = *new;
                return self
                    .creates
                    .write(game.into_values().into_iter().chain(first.into_values(moves)).collect())
                    .await;
            }
            Write::Append(key, added) => {
                let (next, moves) = *added;
                return self.appends.write(std::iter::once(key.into()).chain(next.into_values(moves)).collect()).await;
            }
            Write::Delete(id) => (statements::DELETE, vec![Value::from(id)]),
            Write::Expire { ended_before, most } => (statements::EXPIRE, vec![ended_before.into(), most.into()]),
            Write::Probe => (statements::PROBE, Vec::new()),
        };
        let rows = self.connections.query(sql, &values).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    async fn check(&self) -> Result<()> {
        let sql = "SELECT version, current_setting('transaction_read_only') FROM chess_format";
        let rows = self.connections.query(sql, &[] as &[Value]).await?;
        let row = rows.first().ok_or_else(|| StoreError::Refused("the table chess_format is empty".to_owned()))?;
        format::known_format(row.try_get(0)?)?;
        if row.try_get::<_, &str>(1)? == "on" {
            // Any plain query passes on a standby. New connections look for the primary.
            self.connections.0.retain(|_, _| false);
            return Err(StoreError::Unavailable("it is read-only".to_owned()));
        }
        Ok(())
    }

    fn announce(&self, key: Key, revision: i32) {
        self.hints.announce(key, revision);
    }

    async fn close(&self) {
        self.connections.0.close();
    }
}
