//! `ImportPgn` and `ExportGames`, and the commands that stream to them.

mod annotations;
mod faults;
mod files;
mod identity;
mod searches;

use chess_rules::engine::{Position, Ruleset};
use chess_rules::notation::pgn::{Tree, write_tree};
use chess_rules::notation::uci;
use chess_rules::proto::*;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::support::calls::{Games, Reply};
use crate::support::feed::labels;
use crate::support::positions::{RULESETS, seeded};

/// Sends the file in chunks that end anywhere.
pub async fn try_import(games: &Games, file: impl AsRef<[u8]>, with_labels: &str) -> Reply<Vec<ImportedGame>> {
    let mut labels = labels(with_labels);
    let chunk = |data: &[u8]| ImportPgnRequest {
        data: data.to_vec().into(),
        labels: std::mem::take(&mut labels),
        ..Default::default()
    };
    let chunks: Vec<_> = file.as_ref().chunks(50_001).map(chunk).collect();
    let mut replies = games.stub().import_pgn(futures_util::stream::iter(chunks)).await?.into_inner();
    let mut imported = Vec::new();
    while let Some(reply) = replies.message().await? {
        imported.extend(reply.games);
    }
    Ok(imported)
}

pub async fn import(games: &Games, file: impl AsRef<[u8]>) -> Vec<ImportedGame> {
    try_import(games, file, "").await.unwrap()
}

pub fn statuses(imported: &[ImportedGame]) -> Vec<ImportStatus> {
    imported.iter().map(ImportedGame::status).collect()
}

fn ids(imported: &[ImportedGame]) -> Vec<String> {
    imported.iter().map(|game| game.game_id.clone()).collect()
}

fn oldest_first() -> ListGamesRequest {
    ListGamesRequest { oldest_first: true, ..Default::default() }
}

pub async fn export_pages(
    games: &Games,
    filter: ListGamesRequest,
    include_positions: bool,
) -> Vec<ExportGamesResponse> {
    let request = ExportGamesRequest { filter: Some(filter), include_positions };
    let mut replies = games.stub().export_games(request).await.unwrap().into_inner();
    let mut pages = Vec::new();
    while let Some(page) = replies.message().await.unwrap() {
        pages.push(page);
    }
    pages
}

/// Every game, oldest first.
async fn export(games: &Games) -> Vec<ExportedGame> {
    export_pages(games, oldest_first(), false).await.into_iter().flat_map(|page| page.games).collect()
}

/// Games of every ruleset, with comments, NAGs, clocks and nested variations. Every fifth names no player.
fn annotated_games(count: usize) -> Vec<String> {
    let mut rng = seeded(count as u64);
    let comments = ["", "", "", "Good.", "[%clk 0:02:59.5]", "[%eval -0.3] [%clk 1:00:00]", "Ход (é) [x] $1 ; 1-0 %"];
    let game = |number: usize| {
        let ruleset = *RULESETS.iter().filter(|ruleset| **ruleset != Ruleset::Chess960).cycle().nth(number).unwrap();
        let mut tree = Tree::new(Position::initial(ruleset));
        tree.comment = format!("Game {number}");
        for _ in 0..rng.random_range(0..60) {
            let back = if rng.random_ratio(1, 5) { rng.random_range(1..6) } else { 0 };
            let parent = tree.nodes().len().saturating_sub(back);
            let position = parent.checked_sub(1).map_or(tree.initial(), |place| tree.nodes()[place].position());
            let legal: Vec<_> = position.legal_moves().into_iter().collect();
            let Some(chosen) = legal.choose(&mut rng) else { continue };
            let Ok(node) = tree.add(parent, &uci(ruleset, *chosen)) else { continue };
            node.comment = (*comments.choose(&mut rng).unwrap()).to_owned();
            node.nags.extend(rng.random_ratio(1, 6).then(|| rng.random_range(1..20)));
        }
        let name = format!("Player {number}");
        let tags = [("White", name.as_str())].into_iter().filter(|_| !number.is_multiple_of(5));
        write_tree(tags, &tree, Some(chess_rules::engine::GameResult::Draw).filter(|_| !number.is_multiple_of(3)))
            .unwrap()
    };
    (0..count).map(game).collect()
}

/// Short finished games, which differ in their `Round`.
fn rounds(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|round| format!("[White \"Home\"]\n[Round \"{round}\"]\n\n1. e4 {{ Best. }} e5 1-0\n\n")).collect()
}
