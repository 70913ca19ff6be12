//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand};

use super::choices::{ClockAction, Color, EndReason, EventKind, GameResult, GameState, OfferKind, Ruleset};
use super::clocks::{read_control, read_interval, read_moment, read_time};
use super::tickets::TicketArgs;
use crate::notation::pgn::Reader;
use crate::proto;
use crate::text::is_blank;

const EXIT_STATUS: &str = "Exit status: 0 yes; 1 a refused move, an invalid game, or an expired or lost cursor; 2 bad \
                           usage or input, or an unknown game; 3 the server could not be reached, failed, or refused \
                           the token.";

/// Plays chess and asks about it, through a chess-server.
#[derive(Parser)]
#[command(name = "chess-client", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,

    /// The rules; in list and export, a filter [default: king-capture for play, any for a filter, else standard]
    #[arg(long, global = true, ignore_case = true)]
    pub(super) ruleset: Option<Ruleset>,

    /// Print each response as one line of protobuf's JSON
    #[arg(long, global = true)]
    pub(super) json: bool,

    #[command(flatten)]
    pub(super) connection: ConnectionArgs,
}

impl Arguments {
    /// Whether the caller must supply an in-process server.
    pub fn is_local(&self) -> bool {
        self.connection.local
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct ConnectionArgs {
    /// The server
    #[arg(long, global = true, env = "CHESS_SERVER", value_name = "URL", default_value = "http://127.0.0.1:50051")]
    pub(super) server: String,
    /// Use a server inside this process; its games last as long as the command
    #[arg(long, global = true)]
    pub(super) local: bool,
    /// The bearer token, or a ticket
    #[arg(long, global = true, env = "CHESS_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    pub(super) token: Option<String>,
    /// Use TLS, and trust this PEM CA instead of the system's
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) tls_ca: Option<PathBuf>,
    /// Use TLS, and show this PEM certificate
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) tls_key: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Play a game in the console
    Play(Box<PlayArgs>),
    /// Start a game, and print its id on the first line
    Start(Box<StartArgs>),
    /// Play a move in a game
    Move(MoveArgs),
    /// Show a game and its scores
    Status {
        /// The game
        id: String,
        /// Also list its moves
        #[arg(long)]
        moves: bool,
        /// Also list its moves, each with the position after it
        #[arg(long)]
        positions: bool,
    },
    /// Offer a draw or ask for a takeback; if the opponent has, this accepts
    Offer {
        #[command(flatten)]
        change: ChangeArgs,
        /// What to offer
        #[arg(ignore_case = true)]
        kind: OfferKind,
    },
    /// Accept the opponent's offer
    Accept {
        #[command(flatten)]
        change: ChangeArgs,
        /// Which offer
        #[arg(ignore_case = true)]
        kind: OfferKind,
    },
    /// Decline the opponent's offer
    Decline {
        #[command(flatten)]
        change: ChangeArgs,
        /// Which offer
        #[arg(ignore_case = true)]
        kind: OfferKind,
    },
    /// Undo moves, with no offer
    #[command(alias = "take-back")]
    Takeback {
        #[command(flatten)]
        change: ChangeArgs,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 1)]
        plies: i32,
    },
    /// Pause or resume a game's clock; or for --player, add time or go berserk
    Clock {
        #[command(flatten)]
        change: ChangeArgs,
        /// What to do
        #[arg(ignore_case = true)]
        action: ClockAction,
        /// With add: such as 15s, 2m or -30s
        #[arg(value_parser = read_time, allow_hyphen_values = true)]
        time: Option<prost_types::Duration>,
    },
    /// End a game
    End(EndArgs),
    /// Say that a player is still there, and print when the side to move will count as having left
    CheckIn {
        /// The game
        id: String,
        /// Who is there [default: a ticket's seat]
        #[arg(long, ignore_case = true)]
        player: Option<Color>,
    },
    /// Correct the result of a finished game
    Overrule(OverruleArgs),
    /// List games, the newest first
    List(ListArgs),
    /// Print a game as PGN; with no ID, every game that the filters match, the newest first
    Export {
        /// The game
        #[arg(conflicts_with_all = ["Filters", "all"])]
        id: Option<String>,
        #[command(flatten)]
        filters: Filters,
        /// Changes nothing: every page is always written
        #[arg(long, hide = true)]
        all: bool,
    },
    /// Store every game of PGN files; run again, it adds only what is missing
    Import {
        /// The files; - is standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        /// A label for each game; repeatable
        #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
        label: Vec<(String, String)>,
        /// The files' code page, such as windows-1251 [default: UTF-8, Windows-1252 or UTF-16]
        #[arg(long, value_name = "LABEL", value_parser = encoding)]
        encoding: Option<String>,
    },
    /// Make stored games follow a PGN file that is rewritten as they are played
    Relay(RelayArgs),
    /// Set and remove a game's labels
    Label(LabelArgs),
    /// Print a ticket, with which a player or a spectator can call the server for one game
    Ticket(TicketArgs),
    /// Delete a game
    Delete {
        /// The game
        id: String,
    },
    /// Print a game's timeline: revision, time, change, clocks, what a move cost, caller, trace id
    Log {
        /// The game
        id: String,
        /// Wait for more until the game ends
        #[arg(long, short)]
        follow: bool,
        /// With --json, leave out the legal moves, and the board's rows and pieces
        #[arg(long)]
        brief: bool,
    },
    /// Follow the changes of every game, one a line: cursor, kind, game, revision, time, change, labels
    Feed(FeedArgs),
    /// Say whether a move is legal, and if not, why
    Validate {
        #[command(flatten)]
        position: PositionArgs,
        /// Such as Nf3, g1f3 or g1 f3
        #[arg(value_name = "MOVE", required = true)]
        words: Vec<String>,
    },
    /// Describe a position
    Analyze {
        #[command(flatten)]
        position: PositionArgs,
        /// Also list the pieces that attack this square
        #[arg(long)]
        square: Option<String>,
    },
    /// Say whether a side can still mate, if the other helps; exit 1 if no mate is found
    CanMate {
        #[command(flatten)]
        position: PositionArgs,
        /// The side that is to mate [default: each in turn]
        #[arg(long, ignore_case = true)]
        winner: Option<Color>,
        /// Thousands of positions to look at, up to 20000
        #[arg(long, value_name = "N", default_value_t = 200)]
        effort: i32,
    },
    /// Count the empty squares that no bishop attacks
    SafeSquares(SafeSquaresArgs),
    /// Solve the king and stone puzzle: KING STONE N, then N steps, one a line
    Stone {
        /// The puzzle; - is standard input
        #[arg(default_value = "-")]
        file: PathBuf,
    },
    /// Check PGN files of any size, or write them again in export format
    Pgn(PgnArgs),
    /// Draw a position as SVG
    Picture(PictureArgs),
    /// Exit 0 when the server is serving
    Health {
        /// Ask about one service, such as chessrules.v1.GameService
        #[arg(long, default_value = "", hide_default_value = true)]
        service: String,
    },
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct PlayArgs {
    /// Resume or join this game [default: a ticket's game]
    #[arg(long, value_name = "ID")]
    pub(super) game: Option<String>,
    /// Play one side, against someone at another terminal [default: a ticket's seat]
    #[arg(long = "as", value_name = "SIDE", ignore_case = true)]
    pub(super) side: Option<Color>,
    /// The time control of a new game, such as 5+3
    #[arg(long, value_name = "CONTROL", value_parser = read_control, conflicts_with = "game")]
    pub(super) clock: Option<proto::TimeControl>,
}

#[derive(Args)]
pub(super) struct PositionArgs {
    /// The position [default: the initial one]
    #[arg(long, default_value = "", hide_default_value = true)]
    pub(super) fen: String,
    /// Moves already played from there, split at spaces
    #[arg(long, value_name = "MOVES", default_value = "", hide_default_value = true)]
    after: String,
}

impl PositionArgs {
    /// Move numbers are left out, so that moves can be pasted from a score sheet.
    pub(super) fn history(&self) -> Vec<String> {
        let without_number = |word: &str| match word.split_once('.') {
            Some((number, rest)) if number.parse::<u32>().is_ok() => rest.trim_start_matches('.').to_owned(),
            _ => word.to_owned(),
        };
        self.after.split_whitespace().map(without_number).filter(|word| !word.is_empty() && word != "e.p.").collect()
    }
}

#[derive(Args)]
pub(super) struct StartArgs {
    /// The new game's id, which makes the command safe to repeat [default: a UUID]
    pub(super) id: Option<String>,
    #[command(flatten)]
    pub(super) position: PositionArgs,
    /// The Chess960 set-up, 0 to 959 [default: a random one]
    #[arg(long, value_name = "N")]
    pub(super) chess960_number: Option<i32>,
    /// A label; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) label: Vec<(String, String)>,
    /// The time control: 5+3 (minutes and increment), 15d5 (and delay), 40/90+30:30+30 (stages) or 3days (a move)
    #[arg(long, value_name = "CONTROL", value_parser = read_control)]
    pub(super) clock: Option<proto::TimeControl>,
    /// Black's stages, for time odds
    #[arg(long, value_name = "CONTROL", value_parser = read_control, requires = "clock")]
    pub(super) black_clock: Option<proto::TimeControl>,
    /// Run no clock for each side's first move, and abort if it takes longer than this
    #[arg(long, value_name = "TIME", value_parser = read_time, requires = "clock")]
    pub(super) first_move_time: Option<prost_types::Duration>,
    /// The most of a move's --lag that is not charged
    #[arg(long, value_name = "TIME", value_parser = read_time, requires = "clock")]
    pub(super) max_lag: Option<prost_types::Duration>,
    /// Let a player claim the game once the opponent has not checked in for this long
    #[arg(long, value_name = "TIME", value_parser = read_time, requires = "clock")]
    pub(super) leave_time: Option<prost_types::Duration>,
    /// Start with the clock paused
    #[arg(long, requires = "clock")]
    pub(super) paused: bool,
    /// Draw the game as soon as it is proved that neither side can mate
    #[arg(long)]
    pub(super) end_when_dead: bool,
}

#[derive(Args)]
pub(super) struct ChangeArgs {
    /// The game
    pub(super) id: String,
    /// The side that you act for
    #[arg(long, ignore_case = true)]
    pub(super) player: Option<Color>,
    /// The revision that you last saw, which makes the command safe to repeat
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub(super) expected_revision: i32,
}

#[derive(Args)]
pub(super) struct MoveArgs {
    #[command(flatten)]
    pub(super) change: ChangeArgs,
    /// Such as Nf3, g1f3 or g1 f3
    #[arg(value_name = "MOVE", required = true)]
    pub(super) words: Vec<String>,
    /// Also claim a draw, if the move allows one
    #[arg(long)]
    pub(super) claim_draw: bool,
    /// Also offer a draw
    #[arg(long)]
    pub(super) offer_draw: bool,
    /// How long the move was in transit, such as 80ms
    #[arg(long, value_name = "TIME", value_parser = read_time)]
    pub(super) lag: Option<prost_types::Duration>,
}

#[derive(Args)]
pub(super) struct EndArgs {
    #[command(flatten)]
    pub(super) change: ChangeArgs,
    /// Why; resignation, desertion, draw-claim, timeout and forfeit need --player
    #[arg(long, default_value = "stop", ignore_case = true)]
    pub(super) reason: EndReason,
    /// With adjudication
    #[arg(long, ignore_case = true)]
    pub(super) result: Option<GameResult>,
}

#[derive(Args)]
pub(super) struct OverruleArgs {
    /// The game
    pub(super) id: String,
    /// Its new result
    #[arg(long, ignore_case = true)]
    pub(super) result: GameResult,
    /// The revision that you last saw [default: the game's latest]
    #[arg(long, value_name = "N")]
    pub(super) expected_revision: Option<i32>,
}

#[derive(Args)]
pub(super) struct Filters {
    /// Only games in this state
    #[arg(long, ignore_case = true)]
    pub(super) state: Option<GameState>,
    /// Only games with this label; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) label: Vec<(String, String)>,
    /// Only games with at least one of these labels; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) any_label: Vec<(String, String)>,
    /// Only games that ended then or later, such as 2026-12-25 or 2026-12-25T18:30:00Z
    #[arg(long, value_name = "TIME", value_parser = read_moment)]
    pub(super) ended_after: Option<prost_types::Timestamp>,
    /// Only games that ended before then
    #[arg(long, value_name = "TIME", value_parser = read_moment)]
    pub(super) ended_before: Option<prost_types::Timestamp>,
    /// Only games that ended with this result
    #[arg(long, ignore_case = true)]
    pub(super) result: Option<GameResult>,
}

impl Filters {
    /// The ruleset is a filter too, but it comes from a global flag.
    pub(super) fn request(self, ruleset: Option<proto::Ruleset>) -> super::Result<proto::ListGamesRequest> {
        Ok(proto::ListGamesRequest {
            state: self.state.map_or(0, i32::from),
            labels: super::labels::to_match(self.label)?,
            any_labels: self.any_label.into_iter().map(|(key, value)| proto::Label { key, value }).collect(),
            ended_after: self.ended_after,
            ended_before: self.ended_before,
            ruleset: ruleset.map_or(0, i32::from),
            result: self.result.map_or(0, i32::from),
            ..Default::default()
        })
    }
}

#[derive(Args)]
pub(super) struct ListArgs {
    #[command(flatten)]
    pub(super) filters: Filters,
    /// Games a page, up to 500
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub(super) page_size: i32,
    /// Go on from an earlier page
    #[arg(long, value_name = "TOKEN")]
    pub(super) page_token: Option<String>,
    /// List every page
    #[arg(long)]
    pub(super) all: bool,
    /// With --json, leave out the board's rows and pieces
    #[arg(long)]
    pub(super) brief: bool,
}

#[derive(Args)]
pub(super) struct RelayArgs {
    /// The file; - is standard input
    pub(super) file: PathBuf,
    /// The start of the games' ids: round1 gives round1-1, round1-2 and so on. A game keeps its id wherever it moves in the
    /// file
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub(super) prefix: String,
    /// Look at the file again this often, such as 2s, and send the games that have changed [default: send them once]
    #[arg(long, value_name = "TIME", value_parser = read_interval)]
    pub(super) every: Option<Duration>,
    /// A label for each game; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) label: Vec<(String, String)>,
    /// The file's code page, such as windows-1251 [default: UTF-8, Windows-1252 or UTF-16]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub(super) encoding: Option<String>,
}

#[derive(Args)]
pub(super) struct LabelArgs {
    /// The game
    pub(super) id: String,
    /// Labels to add or replace
    #[arg(value_name = "KEY=VALUE", value_parser = label, required_unless_present = "remove")]
    pub(super) set: Vec<(String, String)>,
    /// A label to remove; repeatable
    #[arg(long, value_name = "KEY")]
    pub(super) remove: Vec<String>,
    /// Make the change only if the game has this label; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) expect: Vec<(String, String)>,
    /// Make the change only if the game has no label with this key; repeatable
    #[arg(long, value_name = "KEY")]
    pub(super) expect_absent: Vec<String>,
}

#[derive(Args)]
pub(super) struct FeedArgs {
    /// Go on after the event with this cursor [default: from now]
    #[arg(long, alias = "cursor", value_name = "CURSOR", value_parser = cursor, allow_hyphen_values = true)]
    pub(super) after_cursor: Option<String>,
    /// Begin at the oldest event that is kept
    #[arg(long, conflicts_with = "after_cursor")]
    pub(super) from_start: bool,
    /// Keep the last cursor in this file; one that is there already wins over --after-cursor and --from-start
    #[arg(long, value_name = "FILE")]
    pub(super) cursor_file: Option<PathBuf>,
    /// Stop after the changes made so far, instead of waiting for more
    #[arg(long)]
    pub(super) until_current: bool,
    /// Only events of these kinds, such as started,ended
    #[arg(long, alias = "kind", value_name = "KINDS", value_delimiter = ',', ignore_case = true)]
    pub(super) kinds: Vec<EventKind>,
    /// Only games with this label, though labelled and deleted events always pass; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) label: Vec<(String, String)>,
    /// Only games with at least one of these labels, likewise; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(super) any_label: Vec<(String, String)>,
    /// With --json, leave out the board's rows and pieces
    #[arg(long)]
    pub(super) brief: bool,
}

#[derive(Args)]
pub(super) struct SafeSquaresArgs {
    /// The bishops' squares, such as D5 E8 G2
    #[arg(value_name = "SQUARE", required_unless_present = "fen", value_delimiter = ',')]
    pub(super) bishops: Vec<String>,
    /// Any placement of any pieces, instead of bishops
    #[arg(long)]
    pub(super) fen: Option<String>,
    /// With --fen, only this side attacks
    #[arg(long, ignore_case = true)]
    pub(super) attacker: Option<Color>,
    /// Also draw the board
    #[arg(long)]
    pub(super) show: bool,
}

#[derive(Args)]
pub(super) struct PgnArgs {
    /// The files; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub(super) files: Vec<PathBuf>,
    /// The files' code page, such as windows-1251 [default: UTF-8, Windows-1252 or UTF-16]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub(super) encoding: Option<String>,
    /// Write the games in export format and UTF-8; faults then go to standard error
    #[arg(long)]
    pub(super) clean: bool,
    #[command(flatten)]
    pub(super) cleaning: CleaningArgs,
}

#[derive(Args)]
#[group(multiple = true, requires = "clean")]
#[command(next_help_heading = "With --clean")]
pub(super) struct CleaningArgs {
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Leave out comments, and the clock times in them
    #[arg(long)]
    pub(super) drop_comments: bool,
    /// Leave out variations
    #[arg(long)]
    pub(super) drop_variations: bool,
    /// Leave out invalid games, instead of writing them as far as they are legal
    #[arg(long)]
    pub(super) drop_invalid: bool,
    /// Set the tags ECO and Opening from Lichess's list
    #[arg(long)]
    pub(super) add_opening: bool,
}

#[derive(Args)]
pub(super) struct PictureArgs {
    #[command(flatten)]
    pub(super) position: PositionArgs,
    /// Put Black at the bottom
    #[arg(long)]
    pub(super) flipped: bool,
    /// Squares to circle, such as e4,d5
    #[arg(long, visible_alias = "mark", value_name = "SQUARES", value_delimiter = ',')]
    pub(super) marks: Vec<String>,
    /// Arrows, such as g1f3,b8c6
    #[arg(long, visible_alias = "arrow", value_name = "ARROWS", value_delimiter = ',')]
    pub(super) arrows: Vec<String>,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
}

fn encoding(text: &str) -> Result<String, &'static str> {
    Reader::for_encoding(text)
        .map(|_| text.to_owned())
        .ok_or("it is no WHATWG label, such as windows-1251 or shift_jis")
}

/// To the server an empty cursor means "from now", so a script's unset variable would skip events unnoticed.
fn cursor(text: &str) -> Result<String, &'static str> {
    match text.trim_matches(is_blank) {
        "" => Err("it is empty; to begin from now, leave the flag out"),
        cursor => Ok(cursor.to_owned()),
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("a label is KEY=VALUE")
}
