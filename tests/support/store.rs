//! An empty store of either kind.

use tempfile::TempDir;

use super::postgres::Cluster;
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

    pub fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(_) => rusqlite::Connection::open(self.location()).unwrap().execute_batch(sql).unwrap(),
            Self::Postgres(cluster) => drop(cluster.sql(sql)),
        }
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
