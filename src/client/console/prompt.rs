//! The player's lines. They are read on a thread of their own, so that the opponent's moves can be shown meanwhile.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{Sender, channel};

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor, ExternalPrinter};
use tokio::sync::mpsc;

use crate::client::lines::{self, LineReader};
use crate::client::{Failure, Result};

const PROMPT: &str = "> ";
const INPUT: &str = "-";

type TypedLine = io::Result<Option<String>>;

pub(super) struct Prompt {
    /// A line is read only when asked for, so that the terminal is back in its usual mode whenever we may exit.
    wanted: Sender<()>,
    lines: mpsc::Receiver<TypedLine>,
    is_reading: bool,
    /// Writes above a line that is being edited.
    printer: Option<Sender<String>>,
    /// Text that waits for the printer, which gets it in one piece.
    unprinted: String,
}

impl Prompt {
    pub(super) fn open(may_edit: bool) -> Result<Self> {
        let config = Config::builder().auto_add_history(true).bracketed_paste(false).build();
        let editor = (may_edit && io::stdin().is_terminal()).then(|| DefaultEditor::with_config(config).ok()).flatten();
        if let Some(mut editor) = editor {
            let printer = editor.create_external_printer().ok().map(on_own_thread);
            return Ok(Self::reading(printer, move || match editor.readline(PROMPT) {
                Ok(line) => Ok(Some(line)),
                Err(ReadlineError::Eof | ReadlineError::Interrupted) => Ok(None),
                Err(error) => Err(io::Error::other(error)),
            }));
        }
        let mut lines = LineReader::open(Path::new(INPUT))?;
        Ok(Self::reading(None, move || {
            if io::stdin().is_terminal() {
                let _ = write!(io::stderr(), "{PROMPT}");
            }
            lines.next().transpose()
        }))
    }

    fn reading(printer: Option<Sender<String>>, mut read: impl FnMut() -> TypedLine + Send + 'static) -> Self {
        let (wanted, requests) = channel();
        let (typed, lines) = mpsc::channel(1);
        std::thread::spawn(move || while requests.recv().is_ok() && typed.blocking_send(read()).is_ok() {});
        Self { wanted, lines, is_reading: false, printer, unprinted: String::new() }
    }

    /// The next line, or `None` at the end of input. No line is lost if this future is dropped.
    pub(super) async fn next(&mut self) -> Result<Option<String>> {
        if !std::mem::replace(&mut self.is_reading, true) {
            let _ = self.wanted.send(());
        }
        if let Some(printer) = self.printer.as_ref().filter(|_| !self.unprinted.is_empty()) {
            let _ = printer.send(std::mem::take(&mut self.unprinted));
        }
        let line = self.lines.recv().await.unwrap_or(Ok(None));
        self.is_reading = false;
        line.map_err(|error| lines::unreadable(Path::new(INPUT), error))
    }

    pub(super) const fn is_edited(&self) -> bool {
        self.printer.is_some()
    }

    /// Prints lines that are safe for a terminal, and keeps what is being typed below them.
    pub(super) fn print(&mut self, lines: &str) -> Result<()> {
        if self.is_reading && self.is_edited() {
            self.unprinted.extend([lines, "\n"]);
            return Ok(());
        }
        writeln!(io::stdout(), "{lines}").map_err(Failure::Output)
    }
}

/// Runs the printer on a thread of its own, because it blocks if a line is finished just as it prints, until the next
/// line is asked for.
fn on_own_thread(mut printer: impl ExternalPrinter + Send + 'static) -> Sender<String> {
    let (sender, texts) = channel();
    std::thread::spawn(move || texts.into_iter().try_for_each(|text| printer.print(text)));
    sender
}
