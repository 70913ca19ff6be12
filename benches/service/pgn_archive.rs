//! Files in which every game is another one, for `import`. They are made of seeded games, or of those in `PGN_FILE`.

use std::io::{BufWriter, Write};
use std::time::Duration;

use chess_rules::engine::Ruleset;
use rand::RngExt;
use tempfile::NamedTempFile;

use crate::support::positions::{random_game, seeded};
use crate::support::relay::Board;

/// About as many as Lichess has.
const GAMES_A_SECOND: usize = 35;

/// With the tags that Lichess's database has, and a clock after each move.
fn lichess_like_games() -> String {
    let mut rng = seeded(1);
    let game = |_| {
        let (initial, moves) = random_game(Ruleset::Standard, rng.random_range(30..100), &mut rng);
        let mut number_in = |range: std::ops::Range<u32>| rng.random_range(range);
        let tags = [
            ("Event", "Rated Blitz game".to_owned()),
            ("Site", "https://chess.example/00000000".to_owned()),
            ("Date", "2025.05.01".to_owned()),
            ("Round", "-".to_owned()),
            ("White", format!("player{}", number_in(0..100_000))),
            ("Black", format!("player{}", number_in(0..100_000))),
            ("UTCDate", "2025.05.01".to_owned()),
            ("UTCTime", "00:00:00".to_owned()),
            ("WhiteElo", number_in(800..2400).to_string()),
            ("BlackElo", number_in(800..2400).to_string()),
            ("WhiteRatingDiff", format!("+{}", number_in(1..12))),
            ("BlackRatingDiff", format!("-{}", number_in(1..12))),
            ("ECO", format!("C{}", number_in(10..100))),
            ("Opening", format!("Some Defense: Variation {}", number_in(0..500))),
            ("TimeControl", "300+0".to_owned()),
            ("Termination", "Normal".to_owned()),
        ];
        let clocks = (0..).map(|ply| Some(Duration::from_secs(u64::from(300 - 3 * ply + number_in(0..6)))));
        let tags = tags.map(|(name, value)| (name.to_owned(), value)).into();
        Board { tags, initial, moves: moves.into_iter().zip(clocks).collect(), result: "1-0" }.pgn()
    };
    (0..1000).map(game).collect()
}

/// The sample is repeated. Each copy has players of its own, and events of its own unless it is from a site. Each game of
/// a site has its own address and time. The player of the very first game is called `Rare`.
pub fn file_of_games(games: usize) -> NamedTempFile {
    let read = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    let sample = std::env::var("PGN_FILE").map_or_else(|_| lichess_like_games(), read);
    let sample: Vec<_> = sample.split("[Event ").skip(1).map(|rest| format!("[Event {rest}")).collect();
    let mut rng = seeded(2);
    let mut file = BufWriter::new(NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    for (number, game) in sample.iter().cycle().take(games).enumerate() {
        let copy = number / sample.len();
        let second = number / GAMES_A_SECOND;
        let is_of_a_site = game.contains("[UTCTime ");
        for line in game.lines() {
            let tag = line.strip_prefix('[').and_then(|tag| tag.strip_suffix("\"]")?.split_once(" \""));
            match tag {
                Some(("White", _)) if number == 0 => writeln!(file, "[White \"Rare\"]"),
                Some((name @ ("White" | "Black"), value)) => writeln!(file, "[{name} \"{value}{copy}\"]"),
                Some(("Event", value)) if !is_of_a_site => writeln!(file, "[Event \"{value} {copy}\"]"),
                Some(("Site", value)) if is_of_a_site => {
                    writeln!(file, "[Site \"{}{:08x}\"]", &value[..value.len() - 8], rng.random::<u32>())
                }
                Some(("UTCTime", _)) => {
                    writeln!(file, "[UTCTime \"{:02}:{:02}:{:02}\"]", second / 3600, second / 60 % 60, second % 60)
                }
                _ => writeln!(file, "{line}"),
            }
            .unwrap();
        }
    }
    file.into_inner().unwrap()
}
