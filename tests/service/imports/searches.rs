//! Finding games by their labels and by prefixes, whether they were imported or started.

use std::collections::BTreeMap;

use chess_rules::proto::*;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{export_pages, import};
use crate::support::calls::{Games, new_game};
use crate::support::eventually;
use crate::support::feed::labels;
use crate::support::positions::seeded;
use crate::support::store::Store;

crate::on_both_stores!(lists_agree_with_a_model_before_and_after_the_sweep, an_erased_name_leaves_the_index_at_once);

/// Each game's id and labels, oldest first.
type Model = Vec<(String, BTreeMap<String, String>)>;

const NAMES: [&str; 9] = ["Morphy", "Morphy, Paul", "morphy", "Mor", "M%_", "M\"\\", "Mö", "M\u{10ffff}z", "Tal"];

async fn check(games: &Games, model: &Model) {
    let starts = NAMES.into_iter().chain(["M", "M%", "M\"", "M\u{10ffff}", "Rare", "orphy", ""]);
    for (number, start) in starts.enumerate() {
        let wanted: BTreeMap<_, _> = [("White".to_owned(), start.to_owned())].into();
        let side = labels(["", "side=1"][number % 2]);
        let all = ListGamesRequest {
            labels: side.clone(),
            oldest_first: number % 3 == 0,
            page_size: 70,
            ..Default::default()
        };
        let by_prefix = ListGamesRequest { label_prefixes: wanted.clone(), ..all.clone() };
        let by_label = ListGamesRequest { labels: side.clone().into_iter().chain(wanted).collect(), ..all };
        for (request, is_prefix) in [(by_prefix, true), (by_label, false)] {
            let matches = |labels: &BTreeMap<String, String>| {
                labels.get("White").is_some_and(|name| if is_prefix { name.starts_with(start) } else { name == start })
                    && side.iter().all(|(key, value)| labels.get(key) == Some(value))
            };
            let mut expected: Vec<_> =
                model.iter().filter(|(_, labels)| matches(labels)).map(|(id, _)| id.clone()).collect();
            if !request.oldest_first {
                expected.reverse();
            }
            assert_eq!(games.list_all(request.clone()).await, expected, "{request:?}");
            let exported = export_pages(games, request, false).await.into_iter().flat_map(|page| page.games);
            assert!(exported.map(|game| game.game_id).eq(expected));
        }
    }
}

async fn until_listed(store: &Store) {
    eventually(async || store.integer("SELECT count(*) FROM chess_blocks WHERE changes <> listed_changes") == 0).await;
}

async fn lists_agree_with_a_model_before_and_after_the_sweep(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let mut rng = seeded(1);
    let mut model = Model::new();
    for wave in 0..4 {
        let mut new_labels = |number: usize| {
            let mut labels = labels(&format!("Round={wave}.{number} side={}", rng.random_range(0..2)));
            let name = if wave == 1 && number == 7 { "Rare" } else { NAMES.choose(&mut rng).unwrap() };
            labels.insert(if number.is_multiple_of(9) { "Black" } else { "White" }.to_owned(), name.to_owned());
            labels
        };
        let imported: Vec<_> = (0..300).map(&mut new_labels).collect();
        let tag = |(key, value): (&String, &String)| {
            format!("[{key} \"{}\"]\n", value.replace('\\', "\\\\").replace('"', "\\\""))
        };
        let file: String =
            imported.iter().map(|labels| labels.iter().map(tag).collect::<String>() + "1. e4 1-0\n\n").collect();
        model.extend(super::ids(&import(&games, file).await).into_iter().zip(imported));
        for labels in (0..20).map(&mut new_labels) {
            let started = games.start(StartRequest { labels: labels.clone(), ..new_game("") }).await.unwrap();
            model.push((started.game.unwrap().game_id, labels));
        }
    }
    check(&games, &model).await;
    until_listed(&store).await;
    check(&games, &model).await;

    for _ in 0..20 {
        games.delete(&model.remove(rng.random_range(0..model.len())).0).await.unwrap();
        let place = rng.random_range(0..model.len());
        model[place].1 = games.set_labels(&model[place].0, "White=Rarer", "").await.unwrap().game.unwrap().labels;
    }
    check(&games, &model).await;
    until_listed(&store).await;
    check(&games, &model).await;
}

async fn an_erased_name_leaves_the_index_at_once(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let imported = import(
        &games,
        ["Alekhine", "Botvinnik", "Capablanca"].map(|name| format!("[White \"{name}\"] 1. e4 1-0\n")).concat(),
    )
    .await;
    let is_listed =
        |name: &str| store.integer(&format!("SELECT count(*) FROM chess_block_labels WHERE lines LIKE '%{name}%'")) > 0;
    until_listed(&store).await;
    assert!(is_listed("Alekhine"));
    games.delete(&imported[0].game_id).await.unwrap();
    assert!(!is_listed("Alekhine"));
    until_listed(&store).await;
    assert!(is_listed("Botvinnik"));
    games.set_labels(&imported[1].game_id, "", "White").await.unwrap();
    assert!(!is_listed("Botvinnik"));
    until_listed(&store).await;
    assert_eq!(["Alekhine", "Botvinnik", "Capablanca"].map(is_listed), [false, false, true]);
}
