//! The flags of the commands that are about stored games.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::rules::PositionArgs;
use super::values::{cursor, encoding, label};
use crate::client::choices::{Color, EndReason, EventKind, GameResult, GameState};
use crate::client::clocks::{read_control, read_interval, read_moment, read_time};
use crate::client::{Result, labels};
use crate::proto;

#[derive(Args)]
pub(in crate::client) struct PlayArgs {
    /// Resume or join this game [default: a ticket's game]
    #[arg(long, value_name = "ID")]
    pub(in crate::client) game: Option<String>,
    /// Play one side, against someone at another terminal [default: a ticket's seat]
    #[arg(long = "as", value_name = "SIDE", ignore_case = true)]
    pub(in crate::client) side: Option<Color>,
    /// The time control of a new game, such as 5+3
    #[arg(long, value_name = "CONTROL", value_parser = read_control, conflicts_with = "game")]
    pub(in crate::client) clock: Option<proto::TimeControl>,
}

#[derive(Args)]
pub(in crate::client) struct StartArgs {
    /// The new game's id, which makes the command safe to repeat [default: a UUID]
    pub(in crate::client) id: Option<String>,
    #[command(flatten)]
    pub(in crate::client) position: PositionArgs,
    /// The Chess960 set-up, 0 to 959 [default: a random one]
    #[arg(long, value_name = "N")]
    pub(in crate::client) chess960_number: Option<i32>,
    /// A label; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) label: Vec<(String, String)>,
    /// The time control: 5+3 (minutes and increment), 15d5 (and delay), 40/90+30:30+30 (stages) or 3days (a move)
    #[arg(long, value_name = "CONTROL", value_parser = read_control)]
    pub(in crate::client) clock: Option<proto::TimeControl>,
    /// Black's stages, for time odds
    #[arg(long, value_name = "CONTROL", value_parser = read_control, requires = "clock")]
    pub(in crate::client) black_clock: Option<proto::TimeControl>,
    /// Run no clock for each side's first move, and abort if it takes longer than this
    #[arg(long, value_name = "TIME", value_parser = read_time, requires = "clock")]
    pub(in crate::client) first_move_time: Option<prost_types::Duration>,
    /// The most of a move's --lag that is not charged
    #[arg(long, value_name = "TIME", value_parser = read_time, requires = "clock")]
    pub(in crate::client) max_lag: Option<prost_types::Duration>,
    /// Let a player claim the game once the opponent has not checked in for this long
    #[arg(long, value_name = "TIME", value_parser = read_time, requires = "clock")]
    pub(in crate::client) leave_time: Option<prost_types::Duration>,
    /// Start with the clock paused
    #[arg(long, requires = "clock")]
    pub(in crate::client) paused: bool,
    /// Draw the game as soon as it is proved that neither side can mate
    #[arg(long)]
    pub(in crate::client) end_when_dead: bool,
}

#[derive(Args)]
pub(in crate::client) struct ChangeArgs {
    /// The game
    pub(in crate::client) id: String,
    /// The side that you act for
    #[arg(long, ignore_case = true)]
    pub(in crate::client) player: Option<Color>,
    /// The revision that you last saw, which makes the command safe to repeat
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub(in crate::client) expected_revision: i32,
}

#[derive(Args)]
pub(in crate::client) struct MoveArgs {
    #[command(flatten)]
    pub(in crate::client) change: ChangeArgs,
    /// Such as Nf3, g1f3 or g1 f3
    #[arg(value_name = "MOVE", required = true)]
    pub(in crate::client) words: Vec<String>,
    /// Also claim a draw, if the move allows one
    #[arg(long)]
    pub(in crate::client) claim_draw: bool,
    /// Also offer a draw
    #[arg(long)]
    pub(in crate::client) offer_draw: bool,
    /// How long the move was in transit, such as 80ms
    #[arg(long, value_name = "TIME", value_parser = read_time)]
    pub(in crate::client) lag: Option<prost_types::Duration>,
}

#[derive(Args)]
pub(in crate::client) struct EndArgs {
    #[command(flatten)]
    pub(in crate::client) change: ChangeArgs,
    /// Why; resignation, desertion, draw-claim, timeout and forfeit need --player
    #[arg(long, default_value = "stop", ignore_case = true)]
    pub(in crate::client) reason: EndReason,
    /// With adjudication
    #[arg(long, ignore_case = true)]
    pub(in crate::client) result: Option<GameResult>,
}

#[derive(Args)]
pub(in crate::client) struct OverruleArgs {
    /// The game
    pub(in crate::client) id: String,
    /// Its new result
    #[arg(long, ignore_case = true)]
    pub(in crate::client) result: GameResult,
    /// The revision that you last saw [default: the game's latest]
    #[arg(long, value_name = "N")]
    pub(in crate::client) expected_revision: Option<i32>,
}

#[derive(Args)]
pub(in crate::client) struct Filters {
    /// Only games in this state
    #[arg(long, ignore_case = true)]
    pub(in crate::client) state: Option<GameState>,
    /// Only games with this label; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) label: Vec<(String, String)>,
    /// Only games with at least one of these labels; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) any_label: Vec<(String, String)>,
    /// Only games with a label whose value begins so, such as White=Morphy; repeatable
    #[arg(long, value_name = "KEY=START", value_parser = label)]
    pub(in crate::client) label_prefix: Vec<(String, String)>,
    /// Only games that ended then or later, such as 2026-12-25 or 2026-12-25T18:30:00Z
    #[arg(long, value_name = "TIME", value_parser = read_moment)]
    pub(in crate::client) ended_after: Option<prost_types::Timestamp>,
    /// Only games that ended before then
    #[arg(long, value_name = "TIME", value_parser = read_moment)]
    pub(in crate::client) ended_before: Option<prost_types::Timestamp>,
    /// Only games that ended with this result
    #[arg(long, ignore_case = true)]
    pub(in crate::client) result: Option<GameResult>,
}

impl Filters {
    /// The ruleset is a filter too, but it comes from a global flag.
    pub(in crate::client) fn request(self, ruleset: Option<proto::Ruleset>) -> Result<proto::ListGamesRequest> {
        Ok(proto::ListGamesRequest {
            state: self.state.map_or(0, i32::from),
            labels: labels::to_match(self.label)?,
            any_labels: self.any_label.into_iter().map(|(key, value)| proto::Label { key, value }).collect(),
            label_prefixes: labels::prefixes(self.label_prefix)?,
            ended_after: self.ended_after,
            ended_before: self.ended_before,
            ruleset: ruleset.map_or(0, i32::from),
            result: self.result.map_or(0, i32::from),
            ..Default::default()
        })
    }
}

#[derive(Args)]
pub(in crate::client) struct ListArgs {
    #[command(flatten)]
    pub(in crate::client) filters: Filters,
    /// Games a page, up to 500
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub(in crate::client) page_size: i32,
    /// Go on from an earlier page
    #[arg(long, value_name = "TOKEN")]
    pub(in crate::client) page_token: Option<String>,
    /// List in the order in which the games were stored
    #[arg(long)]
    pub(in crate::client) oldest_first: bool,
    /// List every page
    #[arg(long)]
    pub(in crate::client) all: bool,
    /// With --json, leave out the board's rows and pieces
    #[arg(long)]
    pub(in crate::client) brief: bool,
}

#[derive(Args)]
pub(in crate::client) struct ExportArgs {
    /// The game
    #[arg(conflicts_with_all = ["Filters", "all", "newest_first"])]
    pub(in crate::client) id: Option<String>,
    #[command(flatten)]
    pub(in crate::client) filters: Filters,
    /// Begin with the game that was stored last
    #[arg(long)]
    pub(in crate::client) newest_first: bool,
    /// With --json, also give every move, and the position after it
    #[arg(long)]
    pub(in crate::client) positions: bool,
    /// Changes nothing: every page is always written
    #[arg(long, hide = true)]
    all: bool,
}

#[derive(Args)]
pub(in crate::client) struct RelayArgs {
    /// The file; - is standard input
    pub(in crate::client) file: PathBuf,
    /// The start of the games' ids: round1 gives round1-1, round1-2 and so on. A game keeps its id wherever it moves in the
    /// file
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub(in crate::client) prefix: String,
    /// Look at the file again this often, such as 2s, and send the games that have changed [default: send them once]
    #[arg(long, value_name = "TIME", value_parser = read_interval)]
    pub(in crate::client) every: Option<Duration>,
    /// A label for each game; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) label: Vec<(String, String)>,
    /// The file's code page, such as windows-1251 [default: UTF-8, Windows-1252 or UTF-16]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub(in crate::client) encoding: Option<String>,
}

#[derive(Args)]
pub(in crate::client) struct LabelArgs {
    /// The game
    pub(in crate::client) id: String,
    /// Labels to add or replace
    #[arg(value_name = "KEY=VALUE", value_parser = label, required_unless_present = "remove")]
    pub(in crate::client) set: Vec<(String, String)>,
    /// A label to remove; repeatable
    #[arg(long, value_name = "KEY")]
    pub(in crate::client) remove: Vec<String>,
    /// Make the change only if the game has this label; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) expect: Vec<(String, String)>,
    /// Make the change only if the game has no label with this key; repeatable
    #[arg(long, value_name = "KEY")]
    pub(in crate::client) expect_absent: Vec<String>,
}

#[derive(Args)]
pub(in crate::client) struct FeedArgs {
    /// Go on after the event with this cursor [default: from now]
    #[arg(long, alias = "cursor", value_name = "CURSOR", value_parser = cursor, allow_hyphen_values = true)]
    pub(in crate::client) after_cursor: Option<String>,
    /// Begin at the oldest event that is kept
    #[arg(long, conflicts_with = "after_cursor")]
    pub(in crate::client) from_start: bool,
    /// Keep the last cursor in this file; one that is there already wins over --after-cursor and --from-start
    #[arg(long, value_name = "FILE")]
    pub(in crate::client) cursor_file: Option<PathBuf>,
    /// Stop after the changes made so far, instead of waiting for more
    #[arg(long)]
    pub(in crate::client) until_current: bool,
    /// Only events of these kinds, such as started,ended
    #[arg(long, alias = "kind", value_name = "KINDS", value_delimiter = ',', ignore_case = true)]
    pub(in crate::client) kinds: Vec<EventKind>,
    /// Only games with this label, though labelled and deleted events always pass; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) label: Vec<(String, String)>,
    /// Only games with at least one of these labels, likewise; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub(in crate::client) any_label: Vec<(String, String)>,
    /// With --json, leave out the board's rows and pieces
    #[arg(long)]
    pub(in crate::client) brief: bool,
}
