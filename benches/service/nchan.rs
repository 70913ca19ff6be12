//! nginx with Nchan, as Debian packages them. `benches/run` unpacks both into the folder that `NCHAN_ROOT` names.

use std::process::{Child, Command};

use rustix::process::Pid;
use tempfile::TempDir;

use crate::support::server::http;
use crate::support::{eventually, free_port};

/// One process, with one channel: `/publish` takes a message, and `/events` sends it.
pub struct Nchan {
    pub address: String,
    master: Child,
    _folder: TempDir,
}

impl Nchan {
    pub fn start() -> Option<Self> {
        let root = std::env::var("NCHAN_ROOT").ok()?;
        let folder = TempDir::new().unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;"));
        let settings = format!(
            "load_module {root}/usr/lib/nginx/modules/ngx_nchan_module.so;
             daemon off; pid nginx.pid; error_log stderr error; worker_processes 1;
             events {{ worker_connections 8192; }}
             http {{
                 access_log off; {}
                 server {{
                     listen {address};
                     location = /publish {{ nchan_publisher; nchan_channel_id game; }}
                     location = /events {{ nchan_subscriber eventsource; nchan_channel_id game; }}
                 }}
             }}",
            temporary.concat()
        );
        std::fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut nginx = Command::new(format!("{root}/usr/sbin/nginx"));
        let master = nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()).spawn().unwrap();
        crate::block_on(eventually(async || std::net::TcpStream::connect(&address).is_ok()));
        Some(Self { address, master, _folder: folder })
    }

    pub fn publish(&self, message: &str) {
        let response = http(&self.address, "POST /publish", &[], message.as_bytes());
        assert!(response.starts_with("HTTP/1.1 20"), "{response}");
    }

    /// The process that does the sending.
    pub fn worker(&self) -> Pid {
        let parent = format!("\nPPid:\t{}\n", self.master.id());
        let is_child = |pid: &i32| {
            std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|status| status.contains(&parent))
        };
        let mut pids =
            std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        Pid::from_raw(pids.find(is_child).unwrap()).unwrap()
    }
}

impl Drop for Nchan {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.master), rustix::process::Signal::TERM);
        let _ = self.master.wait();
    }
}
