//! A value read from files, and read again when they change.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::watch;

use crate::telemetry::METRICS;
use crate::tls::pem::read_text;

const INTERVAL: Duration = Duration::from_secs(1);

pub(in crate::server) struct Reloaded<T>(watch::Sender<Arc<T>>);

impl<T: Send + Sync + 'static> Reloaded<T> {
    /// `load` reads `files`. Later it runs on a thread of its own, where a hung disk holds up nobody.
    pub(in crate::server) fn start(
        what: &'static str,
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<T, String> + Send + 'static,
    ) -> Result<Arc<Self>, String> {
        // A pipe can be read only once, so only regular files are followed.
        let loaded = files.iter().all(|file| file.is_file()).then(|| contents(&files));
        let value = Arc::new(Self(watch::Sender::new(Arc::new(load()?))));
        if let Some(loaded) = loaded {
            let weak = Arc::downgrade(&value);
            let thread = std::thread::Builder::new().name("reload".to_owned());
            thread
                .spawn(move || follow(what, &weak, &files, loaded, load))
                .map_err(|error| format!("cannot follow the {what}: {error}"))?;
        }
        Ok(value)
    }

    pub(in crate::server) fn current(&self) -> Arc<T> {
        self.0.borrow().clone()
    }

    /// Tells of each reload from now on.
    pub(super) fn reloads(&self) -> watch::Receiver<Arc<T>> {
        self.0.subscribe()
    }
}

type Contents = Vec<Result<String, String>>;

/// Changes are found by content, because a secret is often swapped in by a link and keeps its modification time.
fn contents(files: &[PathBuf]) -> Contents {
    files.iter().map(|file| read_text("", file)).collect()
}

fn follow<T>(
    what: &str,
    value: &Weak<Reloaded<T>>,
    files: &[PathBuf],
    mut loaded: Contents,
    load: impl Fn() -> Result<T, String>,
) {
    let mut seen = loaded.clone();
    loop {
        std::thread::sleep(INTERVAL);
        let Some(value) = value.upgrade() else { return };
        // A file may be half written. So it is used only if it was the same a moment ago, and still is after loading.
        let seen_before = std::mem::replace(&mut seen, contents(files));
        if seen != seen_before || seen == loaded {
            continue;
        }
        match load() {
            _ if contents(files) != seen => continue,
            Ok(fresh) => {
                value.0.send_replace(Arc::new(fresh));
                tracing::info!("reloaded the {what}");
            }
            Err(cause) => {
                METRICS.reload_failures.with_label_values(&[what]).inc();
                tracing::warn!(cause, "keeping the old {what}");
            }
        }
        loaded.clone_from(&seen);
    }
}
