//! The command line.

mod games;
mod rules;
mod values;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::choices::{ClockAction, Color, OfferKind, Ruleset};
use super::clocks::read_time;
use super::tickets::TicketArgs;
pub(super) use games::{
    ChangeArgs, EndArgs, ExportArgs, FeedArgs, LabelArgs, ListArgs, MoveArgs, OverruleArgs, PlayArgs, RelayArgs,
    StartArgs,
};
pub(super) use rules::{CleaningArgs, PgnArgs, PictureArgs, PositionArgs, SafeSquaresArgs};
use values::{encoding, label};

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
    /// List games, by default the newest first
    List(ListArgs),
    /// Print a game as PGN; with no ID, every game that the filters match, the oldest first
    Export(ExportArgs),
    /// Store every game of PGN files; run again, it adds only what is missing
    Import {
        /// The files, which may end in .gz, .zst or .zip; - is standard input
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
    /// Delete games
    Delete {
        /// The games
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Print a game's timeline, with its refused calls: revision, time, change, clocks, what a move cost, caller, trace id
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
    /// Print the calls that would have changed a game, and ended in an error
    Refusals {
        /// The game
        id: String,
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
