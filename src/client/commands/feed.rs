//! `feed`: the changes of every game, one a line.

use std::time::Duration;

use tonic::Status;

use super::cursor_file::CursorFile;
use super::timeline;
use crate::client::arguments::FeedArgs;
use crate::client::failure::{cause, reason};
use crate::client::retry::is_transient;
use crate::client::{Client, Failure, Result, Verdict, labels, wording};
use crate::proto::{EventKind, Label, WatchGamesRequest, WatchGamesResponse};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

struct Reader<'a> {
    client: &'a Client,
    /// The call that goes on after the last message.
    request: WatchGamesRequest,
    cursor_file: Option<CursorFile<'a>>,
    connection: Connection,
}

#[derive(PartialEq, Eq)]
enum Connection {
    /// No message has come yet, so a failure more likely means a wrong address than a restart.
    Untried,
    Open,
    Broken,
}

/// How one call ended.
type Closing = std::result::Result<(), Status>;

pub(in crate::client) async fn print(client: &Client, options: FeedArgs) -> Result {
    let (cursor_file, saved_cursor) = options.cursor_file.as_deref().map(CursorFile::open).transpose()?.unzip();
    let saved_cursor = saved_cursor.flatten();
    let is_resumed = saved_cursor.is_some();
    let request = WatchGamesRequest {
        after_cursor: saved_cursor.or(options.after_cursor).unwrap_or_default(),
        from_start: options.from_start && !is_resumed,
        until_current: options.until_current,
        kinds: options.kinds.into_iter().map(i32::from).collect(),
        labels: labels::to_match(options.label)?,
        any_labels: options.any_label.into_iter().map(|(key, value)| Label { key, value }).collect(),
        // The lines for a person show no board.
        brief: options.brief || !client.out.is_json(),
    };
    let mut reader = Reader { client, request, cursor_file, connection: Connection::Untried };
    loop {
        match reader.read().await? {
            Ok(()) if options.until_current => return Ok(Verdict::Yes),
            Ok(()) => reader.note_break("it was closed"),
            Err(status) if reader.can_resume_after(&status) => reader.note_break(&cause(&status)),
            Err(status) => return Err(reader.explain(status, is_resumed)),
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

impl Reader<'_> {
    /// Makes one call, and prints its events. It fails only if a line or a cursor cannot be written.
    async fn read(&mut self) -> Result<Closing> {
        let mut messages = match self.client.server.games().watch_games(self.request.clone()).await {
            Ok(response) => response.into_inner(),
            Err(status) => return Ok(Err(status)),
        };
        loop {
            match messages.message().await {
                Ok(Some(message)) => self.take(message)?,
                closing => return Ok(closing.map(drop)),
            }
        }
    }

    fn take(&mut self, message: WatchGamesResponse) -> Result<()> {
        if std::mem::replace(&mut self.connection, Connection::Open) == Connection::Broken {
            self.client.out.aside("The feed is back.");
        }
        if message.kind() != EventKind::Bookmark {
            self.client.out.response(&message, || line(&message))?;
        }
        // Standard output is flushed at each line's end, so a kill here repeats the line and cannot lose it.
        if let Some(file) = &self.cursor_file {
            file.save(&message.cursor)?;
        }
        self.request.after_cursor = message.cursor;
        self.request.from_start = false;
        Ok(())
    }

    /// A status with no reason comes from a broken connection or from a proxy, and not from the server.
    fn can_resume_after(&self, status: &Status) -> bool {
        self.connection != Connection::Untried && (is_transient(status) || reason(status).is_none())
    }

    fn note_break(&mut self, cause: &str) {
        if std::mem::replace(&mut self.connection, Connection::Broken) != Connection::Broken {
            self.client.out.aside(&format!("The feed broke off ({cause}); trying again."));
        }
    }

    /// Adds to the server's words what to do about a cursor that it has refused.
    fn explain(&self, status: Status, is_resumed: bool) -> Failure {
        let is_about_cursor = status.message().starts_with("after_cursor");
        match (Failure::from(status), &self.cursor_file) {
            (Failure::Refused { reason, message }, file) if matches!(&*reason, "CURSOR_EXPIRED" | "CURSOR_LOST") => {
                let remedy = if file.is_some() { "remove the cursor file" } else { "give no cursor" };
                let message = format!(
                    "{}. What was built from the feed may be wrong now. To begin again, {remedy}; --from-start then \
                     gives every event that is kept.",
                    message.trim_end_matches('.')
                );
                Failure::Refused { reason, message }
            }
            (Failure::Input(sentence), Some(file)) if is_resumed && is_about_cursor => file.failure(sentence),
            (failure, _) => failure,
        }
    }
}

fn line(event: &WatchGamesResponse) -> String {
    let kind = match event.kind() {
        EventKind::Unspecified => "unknown".to_owned(),
        kind => wording::plain(kind.as_str_name(), "EVENT_KIND_"),
    };
    let head = format!("{}  {kind:<8}  {}", event.cursor, event.game_id);
    let Some(game) = &event.game else {
        return if event.kind() == EventKind::Deleted { head } else { format!("{head}  the game cannot be read") };
    };
    let mut columns = vec![head, format!("revision {}", game.revision)];
    // In a finished game, a change of labels makes no revision, so the time and the change would be the ending's.
    if event.kind() != EventKind::Labelled {
        columns.push(wording::time(game.update_time));
        columns.push(timeline::action_and_outcome(game));
    }
    // A relay may have changed the labels too.
    if event.kind() != EventKind::Changed || game.relayed {
        columns.extend(wording::labels(game));
    }
    columns.join("  ")
}
