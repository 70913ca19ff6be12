//! curl, as the client of the tests of HTTP.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::server::Server;

pub const JSON: &str = "content-type: application/json";
pub const STREAM: &str = "content-type: application/connect+json";

#[derive(Debug)]
pub struct Fetched {
    pub status: u16,
    headers: Value,
    pub body: Vec<u8>,
}

impl Fetched {
    pub fn header(&self, name: &str) -> String {
        let values = self.headers[name].as_array().into_iter().flatten();
        values.map(|value| value.as_str().unwrap()).collect::<Vec<_>>().join(", ")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}", self.text()))
    }

    /// Each with its flag.
    pub fn frames(&self) -> Vec<(u8, &[u8])> {
        let mut rest = &self.body[..];
        let next = || {
            let [flag, length @ ..] = <[u8; 5]>::try_from(rest.split_off(..5)?).unwrap();
            Some((flag, rest.split_off(..u32::from_be_bytes(length) as usize).unwrap()))
        };
        std::iter::from_fn(next).collect()
    }

    /// The status and any reason, such as `400 INVALID_FIELD`, whether the call was unary or a stream.
    pub fn verdict(&self) -> String {
        let reason = if self.header("content-type").starts_with("application/connect+") {
            let (flag, end) = self.frames().pop().unwrap();
            assert_eq!(flag, 2);
            serde_json::from_slice::<Value>(end).unwrap()["metadata"]["chess-reason"][0]
                .as_str()
                .unwrap_or("")
                .to_owned()
        } else {
            self.header("chess-reason")
        };
        format!("{} {reason}", self.status).trim_end().to_owned()
    }
}

/// `options` are curl's flags and their values, or else headers. With a body it is a POST.
pub fn curl(server: &Server, path: &str, options: &[&str], body: Option<&[u8]>) -> Fetched {
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--silent", "--globoff", "--noproxy", "*", "--max-time", "60"]);
    curl.args(["--write-out", "%{stderr}%{response_code} %{header_json}", &format!("http://{}{path}", server.address)]);
    for option in options {
        if option.starts_with('-') {
            curl.args(option.splitn(2, ' '));
        } else {
            curl.args(["--header", option]);
        }
    }
    curl.args(body.iter().flat_map(|_| ["--data-binary", "@-"]));
    let mut child = curl.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("curl");
    child.stdin.take().unwrap().write_all(body.unwrap_or_default()).unwrap();
    let output = child.wait_with_output().unwrap();
    let (status, headers) = str::from_utf8(&output.stderr).unwrap().split_once(' ').unwrap();
    Fetched {
        status: status.parse().unwrap(),
        headers: serde_json::from_str(headers).unwrap_or_default(),
        body: output.stdout,
    }
}

pub fn path_of(rpc: &str) -> String {
    crate::raw::every_rpc().into_iter().find(|path| path.ends_with(&format!("/{rpc}"))).expect(rpc)
}

pub fn post(server: &Server, rpc: &str, json: impl ToString) -> Fetched {
    curl(server, &path_of(rpc), &[JSON], Some(json.to_string().as_bytes()))
}
