//! A PostgreSQL database at either end of a copy.

use std::pin::pin;

use tokio::time::timeout;
use tokio_postgres::binary_copy::BinaryCopyInWriter;

use super::libpq::Connector;
use super::pooler::Pooling;
use super::session::{NO_TIME_LIMITS, Session};
use super::statements::Argument;
use super::{format, statements};
use crate::store::endpoint::{Endpoint, Table};
use crate::store::value::Value;
use crate::store::{Key, Result, StoreError, TIMEOUT};

/// A copy's commit must be durable whatever the database's default is.
const SETTINGS: &str = "SET LOCAL lock_timeout = '4s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
/// The sequence is read itself. For a role that may not, `pg_sequence_last_value` gives null from PostgreSQL 18 on.
const LAST_KEY: &str = "SELECT last_value - (NOT is_called)::int FROM chess_games_key_seq";
const CLEAR_NOTE_FLOOR: &str = "UPDATE chess_note_floor SET floor = 0, settled = 0, seen = 0";
/// SQLite has no such column, so it is filled in afterwards.
const SET_DEADLINES_REVISIONS: &str = "UPDATE chess_deadlines AS deadline
    SET revision = (SELECT coalesce(max(revision), 0) FROM chess_revisions WHERE game = deadline.game)";
const SET_SEQUENCES: &str = "SELECT setval(pg_get_serial_sequence('chess_games', 'key'), greatest($1, 1), $1 > 0),
    setval(pg_get_serial_sequence('chess_notes', 'id'), (SELECT coalesce(max(id), 0) + 1 FROM chess_notes), false)";

pub(in crate::store) struct PostgresConnection {
    session: Session,
    /// Starts a transaction with our settings.
    begin: String,
}

impl PostgresConnection {
    pub(in crate::store) async fn to_read(url: &str) -> Result<Self> {
        let connector = Connector::new(url).map_err(StoreError::Refused)?;
        Self::open(connector.for_reading_only(), "REPEATABLE READ, READ ONLY").await
    }

    pub(in crate::store) async fn to_write(url: &str) -> Result<Self> {
        Self::open(Connector::new(url).map_err(StoreError::Refused)?, "READ COMMITTED").await
    }

    /// Every setting is local to a transaction, so that it works through a pooler too.
    async fn open(connector: Connector, isolation: &str) -> Result<Self> {
        let link = connector.connect().await?;
        let open = async {
            let session = Session::open(link, Pooling::Transaction, drop).await?;
            let schema = format::find_schema(&session).await?;
            let begin = format!(
                "BEGIN ISOLATION LEVEL {isolation}; {NO_TIME_LIMITS}; {SETTINGS}; SELECT set_config('search_path', {schema}, true)"
            );
            session.client.batch_execute(&begin).await?;
            Ok(Self { session, begin })
        };
        timeout(TIMEOUT, open).await.map_err(|_| StoreError::timed_out())?
    }
}

#[async_trait::async_trait(?Send)]
impl Endpoint for PostgresConnection {
    async fn formats(&self) -> Result<(usize, usize)> {
        Ok((format::read_format(&self.session.client).await?, format::MIGRATIONS.len()))
    }

    async fn migrate(&self) -> Result<()> {
        format::migrate(&self.session.client).await
    }

    async fn lock(&self) -> Result<()> {
        let locked = self.session.client.batch_execute("LOCK chess_games, chess_feed IN EXCLUSIVE MODE").await;
        locked.map_err(|error| match error.into() {
            StoreError::Locked => StoreError::Refused("another program is writing to it".to_owned()),
            other => other,
        })
    }

    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        let arguments: Vec<_> = values.into_iter().map(Argument::One).collect();
        let parameters: Vec<_> = arguments.iter().map(Argument::parameter).collect();
        Ok(self.session.client.query_typed(sql, &parameters).await?.iter().map(statements::values).collect())
    }

    async fn insert(&self, table: &Table, mut rows: Vec<Vec<Value>>) -> Result<()> {
        let mut columns = table.columns();
        if table.name == "chess_deadlines" {
            columns.push("revision");
            rows.iter_mut().for_each(|row| row.push(0.into()));
        }
        let columns = columns.join(", ");
        let client = &self.session.client;
        let described = client.prepare(&format!("SELECT {columns} FROM {}", table.name)).await?;
        let types: Vec<_> = described.columns().iter().map(|column| column.type_().clone()).collect();
        let sink = client.copy_in(&format!("COPY {} ({columns}) FROM STDIN BINARY", table.name)).await?;
        let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
        for row in &rows {
            writer.as_mut().write_raw(row).await?;
        }
        Ok(writer.finish().await.map(drop)?)
    }

    async fn last_key(&self) -> Result<Key> {
        self.integer(LAST_KEY).await.map_err(|error| match error {
            StoreError::Refused(cause) => {
                StoreError::Refused(format!("{cause}; the role needs SELECT on that sequence, as on the tables"))
            }
            other => other,
        })
    }

    async fn finish(&self, last_key: Key) -> Result<()> {
        self.query(SET_DEADLINES_REVISIONS, Vec::new()).await?;
        self.query(CLEAR_NOTE_FLOOR, Vec::new()).await?;
        self.query(SET_SEQUENCES, vec![last_key.into()]).await.map(drop)
    }

    async fn commit(&self) -> Result<()> {
        self.session.client.batch_execute("COMMIT").await?;
        if self.session.take_unreplicated() {
            return Err(StoreError::no_standby());
        }
        Ok(self.session.client.batch_execute(&self.begin).await?)
    }
}
