//! Standard output, as text or as JSON. Nothing that passes here can move a terminal's cursor.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DynamicMessage};

use super::{Failure, Result};
use crate::rpc::schema::SCHEMA;
use crate::text::{is_printable, printable};

pub(super) struct Output {
    /// The schema, with `--json`.
    json: Option<DescriptorPool>,
}

impl Output {
    pub(super) fn new(is_json: bool) -> Self {
        Self { json: is_json.then(|| SCHEMA.clone()) }
    }

    pub(super) fn is_json(&self) -> bool {
        self.json.is_some()
    }

    /// Lines for a person. With `--json` they go to standard error.
    pub(super) fn text(&self, lines: &str) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let mut safe = String::with_capacity(lines.len() + 1);
        lines.split('\n').for_each(|line| safe.extend([&printable(line), "\n"]));
        let written = if self.json.is_some() {
            io::stderr().write_all(safe.as_bytes())
        } else {
            io::stdout().write_all(safe.as_bytes())
        };
        written.map_err(Failure::Output)
    }

    /// A remark that is not part of the answer.
    pub(super) fn aside(&self, line: &str) {
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }

    /// The response as JSON, or else `describe`'s lines.
    pub(super) fn response<M: Name>(&self, response: &M, describe: impl FnOnce() -> String) -> Result<()> {
        self.named_response(&M::full_name(), response, describe)
    }

    pub(super) fn named_response(
        &self,
        name: &str,
        response: &impl Message,
        describe: impl FnOnce() -> String,
    ) -> Result<()> {
        let Some(schema) = &self.json else { return self.text(&describe()) };
        let json = schema
            .get_message_by_name(name)
            .and_then(|descriptor| DynamicMessage::decode(descriptor, response.encode_to_vec().as_slice()).ok())
            // Through a `Value`, which sorts keys: a map's would come in another order each time.
            .and_then(|message| serde_json::to_value(&message).ok())
            .map(|value| value.to_string())
            .ok_or_else(|| Failure::Server(format!("the {name} has no JSON form")))?;
        // JSON itself escapes only the ASCII control characters.
        let mut line = String::with_capacity(json.len() + 1);
        for letter in json.chars() {
            let _ = if is_printable(letter) {
                line.write_char(letter)
            } else {
                write!(line, "\\u{:04x}", u32::from(letter))
            };
        }
        writeln!(io::stdout(), "{line}").map_err(Failure::Output)
    }
}

/// A file or a pipe gets the text as it is. For a terminal, whatever could reorder the screen is escaped.
pub(super) fn write_pgn(out: &mut (impl Write + IsTerminal), pgn: &str) -> io::Result<()> {
    if out.is_terminal() {
        pgn.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
    } else {
        out.write_all(pgn.as_bytes())
    }
}
