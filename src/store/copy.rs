//! Copies one store into another, row by row and in one transaction. It holds one page of rows at a time.

use super::endpoint::{Endpoint, SINGLE_ROWS, TABLES, Table};
use super::postgres::PostgresConnection;
use super::sqlite::SqliteFile;
use super::value::Value;
use super::{StoreAddress, StoreError, queries};

const ROWS_A_PAGE: usize = 1024;
/// A page ends with the row that takes it past this.
const BYTES_A_PAGE: i64 = 2 << 20;

pub(crate) enum CopyError {
    Source(StoreError),
    Target(StoreError),
}

type Result<T> = std::result::Result<T, CopyError>;

/// How many of one table's rows have been copied.
pub(crate) struct Progress {
    pub(crate) table: &'static str,
    pub(crate) copied: i64,
    pub(crate) rows: i64,
}

/// Returns the number of games. Unless it succeeds, the target is left as it was.
pub(crate) async fn copy(from: &StoreAddress, to: &StoreAddress, mut report: impl FnMut(Progress)) -> Result<i64> {
    let source = open_source(from).await.map_err(CopyError::Source)?;
    let head_before = feed_head(&*source).await?;
    let last_key = source.last_key().await.map_err(CopyError::Source)?;
    let target = open_target(to).await.map_err(CopyError::Target)?;
    for table in &TABLES {
        copy_table(table, &*source, &*target, &mut report).await?;
    }
    for (table, columns) in SINGLE_ROWS {
        copy_single_row(table, columns, &*source, &*target).await?;
    }
    target.finish(last_key).await.map_err(CopyError::Target)?;
    let games = target.integer("SELECT count(*) FROM chess_games").await.map_err(CopyError::Target)?;

    // Every change moves the feed's head, so this finds any that the copy would lack.
    source.commit().await.map_err(CopyError::Source)?;
    if feed_head(&*source).await? != head_before {
        return Err(CopyError::Source(refusal("it was changed during the copy; stop its servers, and copy again")));
    }
    target.commit().await.map_err(CopyError::Target)?;
    Ok(games)
}

fn refusal(cause: &str) -> StoreError {
    StoreError::Refused(cause.to_owned())
}

async fn open_source(address: &StoreAddress) -> super::Result<Box<dyn Endpoint>> {
    let source: Box<dyn Endpoint> = match address {
        StoreAddress::Memory => return Err(refusal("it holds nothing once its server has stopped")),
        StoreAddress::File(path) => Box::new(SqliteFile::to_read(path)?),
        StoreAddress::Postgres(url) => Box::new(PostgresConnection::to_read(url).await?),
    };
    match source.formats().await? {
        (0, _) => Err(refusal("it is empty, and no server has used it")),
        (found, current) if found < current => Err(StoreError::Refused(format!(
            "it has format {found}, and only format {current} can be copied; start this chess-server on it once to migrate it"
        ))),
        _ => Ok(source),
    }
}

async fn open_target(address: &StoreAddress) -> super::Result<Box<dyn Endpoint>> {
    let target: Box<dyn Endpoint> = match address {
        StoreAddress::Memory => return Err(refusal("it would be gone when the copy ends")),
        StoreAddress::File(path) => Box::new(SqliteFile::to_write(path)?),
        StoreAddress::Postgres(url) => Box::new(PostgresConnection::to_write(url).await?),
    };
    let (format, _) = target.formats().await?;
    let require_no_games = async || {
        let games = target.query("SELECT key FROM chess_games LIMIT 1", Vec::new()).await?;
        if games.is_empty() { Ok(()) } else { Err(refusal("it has games already, and is left as it is")) }
    };
    // It is asked before the lock too, so that a store which is in use by mistake is not held up.
    if format > 0 {
        require_no_games().await?;
    }
    target.migrate().await?;
    target.lock().await?;
    require_no_games().await?;
    // A store with no games can still have the events of deleted ones.
    for table in &TABLES {
        target.query(&format!("DELETE FROM {}", table.name), Vec::new()).await?;
    }
    Ok(target)
}

/// SQLite's query works in both databases.
async fn feed_head(source: &dyn Endpoint) -> Result<Vec<i64>> {
    source.integers(queries::FEED_HEAD.sqlite).await.map_err(CopyError::Source)
}

async fn copy_table(
    table: &Table,
    source: &dyn Endpoint,
    target: &dyn Endpoint,
    report: &mut impl FnMut(Progress),
) -> Result<()> {
    let in_table = |error: StoreError| StoreError::Refused(format!("{}: {error}", table.name));
    let count = format!("SELECT count(*) FROM {}", table.name);
    let rows = source.integer(&count).await.map_err(in_table).map_err(CopyError::Source)?;
    let mut copied = 0;
    let mut after: Vec<Value> = Vec::new();
    loop {
        report(Progress { table: table.name, copied, rows });
        let page = read_page(table, source, after).await.map_err(in_table).map_err(CopyError::Source)?;
        let Some(last) = page.last() else { break };
        after = last.iter().take(table.key.len()).cloned().collect();
        copied += page.len() as i64;
        target.insert(table, page).await.map_err(in_table).map_err(CopyError::Target)?;
    }
    let stored = target.integer(&count).await.map_err(in_table).map_err(CopyError::Target)?;
    if stored != rows {
        return Err(CopyError::Target(in_table(refusal(&format!("it took {stored} of {rows} rows")))));
    }
    Ok(())
}

/// The rows after the key `after`, which is empty for the first page.
async fn read_page(table: &Table, source: &dyn Endpoint, after: Vec<Value>) -> super::Result<Vec<Vec<Value>>> {
    let mut rows = ROWS_A_PAGE;
    if let Some(sql) = table.sizes_query(after.is_empty(), rows) {
        let mut bytes = 0;
        let fills_page = |row: &Vec<Value>| {
            bytes += if let [Value::Integer(size)] = row[..] { size } else { 0 };
            bytes > BYTES_A_PAGE
        };
        rows = source.query(&sql, after.clone()).await?.iter().position(fills_page).map_or(rows, |last| last + 1);
    }
    source.query(&table.page_query(after.is_empty(), rows), after).await
}

async fn copy_single_row(table: &str, columns: &[&str], source: &dyn Endpoint, target: &dyn Endpoint) -> Result<()> {
    let select = format!("SELECT {} FROM {table}", columns.join(", "));
    let values = source.integers(&select).await.map_err(CopyError::Source)?;
    let assignments: Vec<_> = (1..).zip(columns).map(|(place, column)| format!("{column} = ${place}")).collect();
    let update = format!("UPDATE {table} SET {}", assignments.join(", "));
    target.query(&update, values.into_iter().map(Value::from).collect()).await.map(drop).map_err(CopyError::Target)
}
