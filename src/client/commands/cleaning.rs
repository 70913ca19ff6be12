//! `pgn --clean`: has the server write each game again, and counts what is left out.

use std::fs::File;
use std::io::{self, Write};
use std::mem::take;
use std::path::{Path, PathBuf};

use prost::Message;
use same_file::Handle;

use crate::client::arguments::CleaningArgs;
use crate::client::output::write_pgn;
use crate::client::retry::retrying;
use crate::client::wording::counted;
use crate::client::{Client, Failure, Result, lines};
use crate::proto::{FormatPgnRequest, PgnGame, PgnNode, PgnReport, PgnTag};

const BYTES_A_CALL: usize = 64 << 10;
const GAMES_A_CALL: usize = 500;

pub(in crate::client) struct Cleaner<'a> {
    client: &'a Client,
    options: &'a CleaningArgs,
    /// The output file. It is created with the first game, so that a run without games leaves an old file as it was.
    file: Option<File>,
    /// The games that are not written yet, each with the line where it starts.
    waiting: Vec<(i64, PgnGame)>,
    waiting_bytes: usize,
    written: u64,
    left_out: LeftOut,
}

#[derive(Default)]
struct LeftOut {
    comments: u64,
    variations: u64,
    invalid_games: u64,
    /// The number of invalid games that were cut off at their fault.
    ends: u64,
    refused_games: u64,
}

impl<'a> Cleaner<'a> {
    pub(in crate::client) fn new(client: &'a Client, options: &'a CleaningArgs, inputs: &[PathBuf]) -> Result<Self> {
        let output = options.output.as_deref().map_or_else(|| Handle::stdout().ok(), regular_file);
        let output = output.filter(|output| output.as_file().metadata().is_ok_and(|found| found.is_file()));
        let input =
            |path: &Path| if lines::is_standard_input(path) { Handle::stdin().ok() } else { regular_file(path) };
        if let Some(same) = inputs.iter().find(|path| output.is_some() && input(path) == output) {
            return Err(lines::unreadable(same, "it is also the output; write to another file"));
        }
        Ok(Self {
            client,
            options,
            file: None,
            waiting: Vec::new(),
            waiting_bytes: 0,
            written: 0,
            left_out: LeftOut::default(),
        })
    }

    pub(in crate::client) async fn add(&mut self, name: &str, report: PgnReport) -> Result<()> {
        let Some(mut game) = report.tree.filter(|_| report.valid || !self.options.drop_invalid) else {
            self.left_out.invalid_games += 1;
            return Ok(());
        };
        self.left_out.ends += u64::from(!report.valid);
        self.edit(&mut game);
        self.waiting_bytes += game.encoded_len();
        self.waiting.push((report.line, game));
        if self.waiting_bytes > BYTES_A_CALL || self.waiting.len() == GAMES_A_CALL {
            self.write_waiting(name).await?;
        }
        Ok(())
    }

    fn edit(&mut self, game: &mut PgnGame) {
        // The server needs none of these to write a move.
        game.nodes.iter_mut().for_each(|node| (node.san, node.fen, node.clock) = Default::default());
        if self.options.drop_variations {
            self.left_out.variations += keep_main_line(&mut game.nodes);
        }
        if self.options.drop_comments {
            let of_moves = game.nodes.iter_mut().flat_map(|node| [&mut node.comment_before, &mut node.comment]);
            let dropped = of_moves.chain([&mut game.comment]).map(take).filter(|comment| !comment.is_empty());
            self.left_out.comments += dropped.count() as u64;
        }
        if let Some(opening) = game.opening.take().filter(|_| self.options.add_opening) {
            for (name, value) in [("ECO", opening.eco), ("Opening", opening.name)] {
                game.tags.retain(|tag| !tag.name.eq_ignore_ascii_case(name));
                game.tags.push(PgnTag { name: name.to_owned(), value });
            }
        }
    }

    /// Writes the waiting games. `name` is the file that they came from.
    pub(in crate::client) async fn write_waiting(&mut self, name: &str) -> Result<()> {
        let (lines, games): (Vec<i64>, Vec<PgnGame>) = self.waiting.drain(..).unzip();
        self.waiting_bytes = 0;
        match self.write(&games).await {
            Err(Failure::Input(_)) => {}
            done => return done,
        }
        // One game that cannot be written must not take the others with it.
        for (line, game) in lines.into_iter().zip(games) {
            match self.write(&[game]).await {
                Err(Failure::Input(cause)) => {
                    self.left_out.refused_games += 1;
                    self.client.out.aside(&format!("{name}:{line}:1: the game cannot be written: {cause}"));
                }
                done => done?,
            }
        }
        Ok(())
    }

    async fn write(&mut self, games: &[PgnGame]) -> Result<()> {
        if games.is_empty() {
            return Ok(());
        }
        let format = async || self.client.server.rules().format_pgn(FormatPgnRequest { games: games.to_vec() }).await;
        let response = retrying(format).await?;
        match (&mut self.file, &self.options.output) {
            (Some(file), _) => write_pgn(file, &response.pgn),
            (file, Some(path)) => File::create(path).and_then(|new| write_pgn(file.insert(new), &response.pgn)),
            _ if self.client.out.is_json() => Ok(self.client.out.response(&response, String::new)?),
            _ => write_pgn(&mut io::stdout(), &response.pgn),
        }
        .map_err(Failure::Output)?;
        self.written += games.len() as u64;
        Ok(())
    }

    /// Prints what was left out. It returns `false` if that may include a valid game.
    pub(in crate::client) fn finish(self) -> Result<bool> {
        let LeftOut { comments, variations, invalid_games, ends, refused_games } = self.left_out;
        let parts = [
            (comments, counted(comments, "comment")),
            (variations, counted(variations, "variation")),
            (invalid_games, counted(invalid_games, "invalid game")),
            (ends, format!("the rest of {} from the fault on", counted(ends, "invalid game"))),
            (refused_games, format!("{} that could not be written", counted(refused_games, "game"))),
        ];
        let parts: Vec<String> = parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, words)| words).collect();
        let left_out = if parts.is_empty() { String::new() } else { format!("; left out {}", parts.join(", ")) };
        self.client.out.aside(&format!("wrote {}{left_out}", counted(self.written, "game")));
        io::stdout().flush().map(|()| refused_games == 0).map_err(Failure::Output)
    }
}

/// Opens the path only if it is a regular file. Opening a pipe could block, or consume its input.
fn regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Removes all variations, and returns how many there were.
fn keep_main_line(nodes: &mut Vec<PgnNode>) -> u64 {
    let mut has_child = vec![false; nodes.len() + 1];
    let mut variations = 0;
    let mut last = 0;
    for (number, node) in (1..).zip(take(nodes)) {
        let is_later_child = has_child.get_mut(node.parent as usize).is_some_and(|had| std::mem::replace(had, true));
        variations += u64::from(is_later_child);
        if node.parent == last {
            nodes.push(PgnNode { parent: nodes.len() as i32, ..node });
            last = number;
        }
    }
    variations
}
