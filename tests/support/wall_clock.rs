//! A wall clock that a test can step, for the processes that it starts. It needs faketime.

use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

pub struct WallClock {
    folder: TempDir,
    library: String,
}

/// faketime's library is loaded directly, because the program would stand between us and the process to kill.
fn library() -> String {
    let ask = || super::command("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output();
    // A process that is killed leaves a semaphore behind, and faketime fails if it then gets the same process id.
    let mut answers = std::iter::repeat_with(|| ask().expect("this needs faketime")).take(50);
    let answer = answers.find(|answer| answer.status.success()).expect("faketime does not start");
    String::from_utf8(answer.stdout).unwrap().trim().to_owned()
}

impl WallClock {
    pub fn new() -> Self {
        let clock = Self { folder: TempDir::new().unwrap(), library: library() };
        // PostgreSQL may run as another user.
        std::fs::set_permissions(clock.folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
        clock.set(0);
        clock
    }

    /// From now on it is this many seconds ahead of the true time.
    pub fn set(&self, seconds_ahead: i64) {
        let next = self.folder.path().join("next");
        std::fs::write(&next, format!("{seconds_ahead:+}\n")).unwrap();
        std::fs::set_permissions(&next, PermissionsExt::from_mode(0o644)).unwrap();
        std::fs::rename(next, self.folder.path().join("offset")).unwrap();
    }

    /// The variables that make a process go by it. Its monotonic clock is left alone, as a real step leaves it.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("LD_PRELOAD", self.library.clone()),
            ("FAKETIME_TIMESTAMP_FILE", self.folder.path().join("offset").to_str().unwrap().to_owned()),
            ("FAKETIME_NO_CACHE", "1".to_owned()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".to_owned()),
        ]
    }
}
