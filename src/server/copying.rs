//! `chess-server copy`: reads its two stores' names, and says how it goes.

use std::io::Write;
use std::time::{Duration, Instant};

use super::Error;
use super::settings::CopiedStores;
use crate::store::{self, CopyError, Progress, StoreAddress};

const REPORT_INTERVAL: Duration = Duration::from_secs(2);

pub(super) async fn copy(stores: &CopiedStores) -> Result<(), Error> {
    let from = StoreAddress::parse(&stores.from).map_err(|cause| format!("--from: {cause}"))?;
    let to = StoreAddress::parse(&stores.to).map_err(|cause| format!("--to: {cause}"))?;
    let mut last_report = Instant::now();
    let report = |Progress { table, copied, rows }| {
        if copied == rows || last_report.elapsed() >= REPORT_INTERVAL {
            last_report = Instant::now();
            let _ = writeln!(std::io::stderr(), "{table}: {copied} of {rows} rows");
        }
    };
    let games = store::copy(&from, &to, report).await.map_err(|error| match error {
        CopyError::Source(cause) => format!("--from {}: {cause}", from.describe()),
        CopyError::Target(cause) => format!("--to {}: {cause}", to.describe()),
    })?;
    let noun = if games == 1 { "game" } else { "games" };
    let _ = writeln!(std::io::stdout(), "copied {games} {noun} from {} to {}", from.describe(), to.describe());
    Ok(())
}
