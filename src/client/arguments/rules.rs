//! The flags of the commands that ask about a position or a PGN file.

use std::path::PathBuf;

use clap::Args;

use super::values::encoding;
use crate::client::choices::Color;

#[derive(Args)]
pub(in crate::client) struct PositionArgs {
    /// The position [default: the initial one]
    #[arg(long, default_value = "", hide_default_value = true)]
    pub(in crate::client) fen: String,
    /// Moves already played from there, split at spaces
    #[arg(long, value_name = "MOVES", default_value = "", hide_default_value = true)]
    after: String,
}

impl PositionArgs {
    /// Move numbers are left out, so that moves can be pasted from a score sheet.
    pub(in crate::client) fn history(&self) -> Vec<String> {
        let without_number = |word: &str| match word.split_once('.') {
            Some((number, rest)) if number.parse::<u32>().is_ok() => rest.trim_start_matches('.').to_owned(),
            _ => word.to_owned(),
        };
        self.after.split_whitespace().map(without_number).filter(|word| !word.is_empty() && word != "e.p.").collect()
    }
}

#[derive(Args)]
pub(in crate::client) struct SafeSquaresArgs {
    /// The bishops' squares, such as D5 E8 G2
    #[arg(value_name = "SQUARE", required_unless_present = "fen", value_delimiter = ',')]
    pub(in crate::client) bishops: Vec<String>,
    /// Any placement of any pieces, instead of bishops
    #[arg(long)]
    pub(in crate::client) fen: Option<String>,
    /// With --fen, only this side attacks
    #[arg(long, ignore_case = true)]
    pub(in crate::client) attacker: Option<Color>,
    /// Also draw the board
    #[arg(long)]
    pub(in crate::client) show: bool,
}

#[derive(Args)]
pub(in crate::client) struct PgnArgs {
    /// The files, which may end in .gz, .zst or .zip; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub(in crate::client) files: Vec<PathBuf>,
    /// The files' code page, such as windows-1251 [default: UTF-8, Windows-1252 or UTF-16]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub(in crate::client) encoding: Option<String>,
    /// Write the games in export format and UTF-8; faults then go to standard error
    #[arg(long)]
    pub(in crate::client) clean: bool,
    #[command(flatten)]
    pub(in crate::client) cleaning: CleaningArgs,
}

#[derive(Args)]
#[group(multiple = true, requires = "clean")]
#[command(next_help_heading = "With --clean")]
pub(in crate::client) struct CleaningArgs {
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub(in crate::client) output: Option<PathBuf>,
    /// Leave out comments, and the clock times in them
    #[arg(long)]
    pub(in crate::client) drop_comments: bool,
    /// Leave out variations
    #[arg(long)]
    pub(in crate::client) drop_variations: bool,
    /// Leave out invalid games, instead of writing them as far as they are legal
    #[arg(long)]
    pub(in crate::client) drop_invalid: bool,
    /// Set the tags ECO and Opening from Lichess's list
    #[arg(long)]
    pub(in crate::client) add_opening: bool,
}

#[derive(Args)]
pub(in crate::client) struct PictureArgs {
    #[command(flatten)]
    pub(in crate::client) position: PositionArgs,
    /// Put Black at the bottom
    #[arg(long)]
    pub(in crate::client) flipped: bool,
    /// Squares to circle, such as e4,d5
    #[arg(long, visible_alias = "mark", value_name = "SQUARES", value_delimiter = ',')]
    pub(in crate::client) marks: Vec<String>,
    /// Arrows, such as g1f3,b8c6
    #[arg(long, visible_alias = "arrow", value_name = "ARROWS", value_delimiter = ',')]
    pub(in crate::client) arrows: Vec<String>,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub(in crate::client) output: Option<PathBuf>,
}
