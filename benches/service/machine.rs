//! Cores, processor time and memory.

use std::time::Duration;

use rustix::process::Pid;

use crate::support::server::Server;
use crate::support::store::Store;

pub const SERVER_CORE: &[usize] = &[0];
pub const LOAD_CORE: &[usize] = &[1];
pub const BOTH_CORES: &[usize] = &[0, 1];

/// This thread, and the processes that it starts from now on.
#[cfg(target_os = "linux")]
pub fn pin(cores: &[usize]) {
    let mut set = rustix::thread::CpuSet::new();
    cores.iter().for_each(|core| set.set(*core));
    rustix::thread::sched_setaffinity(None, &set).unwrap();
}

#[cfg(not(target_os = "linux"))]
pub fn pin(_: &[usize]) {
    panic!("these benchmarks need Linux");
}

/// The most that a process has had resident, while it still runs.
pub fn peak_mib(pid: Pid) -> Option<f64> {
    status_mib(pid, "VmHWM:")
}

/// What a process has resident now.
pub fn resident_mib(pid: Pid) -> Option<f64> {
    status_mib(pid, "VmRSS:")
}

fn status_mib(pid: Pid, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).ok()?;
    let kib: f64 = status.split_once(field)?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

/// What all of a process's threads have used, in the program and in the kernel.
pub fn processor_time(pid: Pid) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero())).unwrap();
    let statistics = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    statistics.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// A server whose log is read and thrown away, as a log shipper would take it.
pub fn start_server(command: &mut std::process::Command) -> Server {
    let (server, mut log) = Server::spawn_unread(command);
    std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
    server
}

/// A server on `store`, and the address of its metrics.
pub fn start_measured_server(store: &Store, flags: &[&str]) -> (Server, String) {
    let metrics = format!("127.0.0.1:{}", crate::support::free_port());
    let own_flags = ["--store", &store.location(), "--metrics-listen", &metrics];
    (start_server(Server::command(&own_flags).args(flags)), metrics)
}

/// Runs a program to its end. Gives what it printed, and the most that it had resident.
pub fn run_with_peak(command: &mut std::process::Command) -> (String, f64) {
    let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let peak = wait_with_peak(&mut child);
    (String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), peak)
}

pub fn wait_with_peak(child: &mut std::process::Child) -> f64 {
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak = peak_mib(Pid::from_child(child)).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    peak
}

/// Beside the build, because the temporary folder is often in memory.
pub fn sqlite_on_disk() -> Store {
    Store::Sqlite(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
}

type NewStore = fn() -> Store;

pub const STORES: [(&str, NewStore); 2] = [("SQLite", sqlite_on_disk), ("PostgreSQL", Store::postgres)];
