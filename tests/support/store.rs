//! An empty store of either kind.

use std::path::PathBuf;

use tempfile::TempDir;

use super::postgres::{Cluster, outsider};
use super::server::Server;

pub enum Store {
    Sqlite(TempDir),
    Postgres(Cluster),
}

impl Store {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub fn postgres() -> Self {
        Self::Postgres(Cluster::start())
    }

    /// The value of `--store`.
    pub fn location(&self) -> String {
        match self {
            Self::Sqlite(folder) => folder.path().join("games.db").to_str().unwrap().to_owned(),
            Self::Postgres(cluster) => cluster.url(),
        }
    }

    pub fn serve(&self, flags: &[&str]) -> Server {
        Server::spawn(Server::command(flags).env("CHESS_STORE", self.location()))
    }

    /// The file of a store in an earlier format, or with `ending`, one that goes with it.
    pub fn fixture(&self, format: u32, ending: Option<&str>) -> PathBuf {
        let (kind, own_ending) = if matches!(self, Self::Sqlite(_)) { ("sqlite", "db") } else { ("postgres", "sql") };
        format!("tests/fixtures/format-{format}-{kind}.{}", ending.unwrap_or(own_ending)).into()
    }

    /// Becomes that store.
    pub fn restore(&self, format: u32) {
        let file = self.fixture(format, None);
        match self {
            Self::Sqlite(_) => drop(std::fs::copy(file, self.location()).unwrap()),
            Self::Postgres(cluster) => drop(
                cluster.client("psql", &["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", file.to_str().unwrap()]),
            ),
        }
    }

    pub fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(_) => rusqlite::Connection::open(self.location()).unwrap().execute_batch(sql).unwrap(),
            Self::Postgres(cluster) => drop(cluster.sql(sql)),
        }
    }

    /// The first value in each row of a query, which must be text of one line.
    pub fn texts(&self, sql: &str) -> Vec<String> {
        match self {
            Self::Sqlite(_) => {
                let connection = rusqlite::Connection::open(self.location()).unwrap();
                let mut statement = connection.prepare(sql).unwrap();
                statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
            Self::Postgres(cluster) => cluster.sql(sql).lines().map(String::from).collect(),
        }
    }

    /// Keeps every change to a game waiting, as another program's transaction would, until the result is dropped.
    pub async fn lock_games(&self) -> Box<dyn Send> {
        self.lock("SELECT FROM chess_games FOR UPDATE").await
    }

    /// The same, for the whole of the tables. No server can then show that it is alive, either.
    pub async fn lock_tables(&self) -> Box<dyn Send> {
        self.lock("LOCK chess_games, chess_revisions IN EXCLUSIVE MODE").await
    }

    /// SQLite has only the one lock on its file.
    async fn lock(&self, in_postgres: &str) -> Box<dyn Send> {
        match self {
            Self::Sqlite(_) => {
                let connection = rusqlite::Connection::open(self.location()).unwrap();
                connection.execute_batch("BEGIN IMMEDIATE").unwrap();
                Box::new(connection)
            }
            Self::Postgres(cluster) => {
                let client = outsider(&cluster.url()).await;
                client.batch_execute(&format!("BEGIN; {in_postgres}")).await.unwrap();
                Box::new(client)
            }
        }
    }

    /// The one integer that a query gives.
    pub fn integer(&self, sql: &str) -> i64 {
        self.texts(&format!("SELECT CAST(({sql}) AS TEXT)"))[0].parse().unwrap()
    }
}

/// Makes two tests of each `async fn(Store)`. The second never passes without a database.
#[macro_export]
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test($crate::support::store::Store::sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL's programs"]
            async fn postgres() {
                super::$test($crate::support::store::Store::postgres()).await;
            }
        }
    )+};
}
