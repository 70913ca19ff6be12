//! Opens an SQLite file: refuses one that is not ours, and migrates one that is.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::store::{LOCK_WAIT, Result, StoreError, TIMEOUT};

/// "ChRu".
const APPLICATION_ID: i64 = 0x4368_5275;
/// Step n takes a database to format n + 1. A released step never changes.
pub(super) const MIGRATIONS: [&str; 4] = [
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
];

fn not_ours() -> StoreError {
    StoreError::Refused("it is not a chess-rules database, and is left as it is".to_owned())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => not_ours(),
            Some(
                ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::DatabaseCorrupt,
            ) => Self::Refused(error.to_string()),
            Some(ErrorCode::ConstraintViolation) => Self::Rejected(error.to_string()),
            Some(ErrorCode::SystemIoFailure) => Self::Unavailable(format!("{error}; is the disk full?")),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

pub(super) fn open_writer(path: &Path) -> Result<Connection> {
    let mut connection = open_ours(path)?;
    use_write_ahead_log(&connection)?;
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 67108864")?;
    migrate(&mut connection)?;
    // A commit that packs or imports games changes more pages than the cache holds, and would write some of them twice.
    connection.pragma_update(None, "cache_spill", false)?;
    Ok(connection)
}

/// Opens a file that is ours or empty, and changes nothing in it.
pub(super) fn open_ours(path: &Path) -> Result<Connection> {
    // SQLite takes a file of one byte for an empty one, and would write over it.
    if path.metadata().is_ok_and(|file| file.len() == 1) {
        return Err(not_ours());
    }
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let has_log = Path::new(&log).exists();
    let connection = connect(path)?;
    // Closing would fold a stranger's log into their file.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    read_format(&connection)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(connection)
}

/// Whether the file has games in an earlier format. Any fault is left for whoever opens it to report.
pub(super) fn needs_migration(path: &Path) -> bool {
    let format = open_ours(path).and_then(|connection| read_format(&connection));
    format.is_ok_and(|format| (1..MIGRATIONS.len()).contains(&format))
}

pub(super) fn open_reader(path: &Path) -> Result<Connection> {
    let connection = connect(path)?;
    if read_format(&connection)? < MIGRATIONS.len() {
        return Err(StoreError::migrating());
    }
    connection.execute_batch("PRAGMA query_only = ON")?;
    Ok(connection)
}

pub(super) fn open_in_memory(name: &Path) -> Result<Connection> {
    let mut connection = connect(name)?;
    migrate(&mut connection)?;
    Ok(connection)
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_WAIT)?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
    // Otherwise a bound LIMIT has its statement prepared again on every use.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// SQLite does not wait for the lock that this takes, and two servers may start at once.
fn use_write_ahead_log(connection: &Connection) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return Ok(done?),
        }
    }
}

/// The format, which is 0 for an empty database.
pub(super) fn read_format(connection: &Connection) -> Result<usize> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header: (i64, i64, i64) = connection.query_row(sql, [], |row| row.try_into())?;
    match header {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, format, _) => {
            let known = usize::try_from(format).ok().filter(|format| *format <= MIGRATIONS.len());
            known.ok_or_else(|| StoreError::newer_format(format, MIGRATIONS.len()))
        }
        _ => Err(not_ours()),
    }
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    migrate_within(&transaction)?;
    Ok(transaction.commit()?)
}

pub(super) fn migrate_within(transaction: &Connection) -> Result<()> {
    let format = read_format(transaction)?;
    if (1..MIGRATIONS.len()).contains(&format) {
        tracing::info!(from = format, to = MIGRATIONS.len(), "migrating the store");
    }
    for step in &MIGRATIONS[format..] {
        transaction.execute_batch(step)?;
    }
    // Written every time: the commit also syncs whatever a killed server had written but not synced.
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    Ok(())
}
