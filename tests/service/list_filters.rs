//! Lists of the games of one ruleset, or with one result.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, end_of};
use crate::support::feed::{labelled, labels};
use crate::support::store::Store;

crate::on_both_stores!(ruleset_and_result_combine_with_each_other_and_with_paging);

async fn ruleset_and_result_combine_with_each_other_and_with_paging(store: Store) {
    use GameResult::{BlackWins, Draw, NoResult, WhiteWins};

    let server = store.serve(&[]);
    let games = server.games();
    let rulesets = [Ruleset::Unspecified, Ruleset::Standard, Ruleset::Atomic, Ruleset::Chess960];
    let endings = [
        None,
        Some((EndReason::Resignation, Color::Black)),
        Some((EndReason::Resignation, Color::White)),
        Some((EndReason::Agreement, Color::Unspecified)),
        Some((EndReason::Stop, Color::Unspecified)),
    ];
    for (number, ending) in endings.into_iter().cycle().take(20).enumerate() {
        let start = labelled(&number.to_string(), &format!("third={}", number % 3));
        let game = games.play_out(StartRequest { ruleset: rulesets[number % 4].into(), ..start }, "a3 a6").await;
        if let Some((reason, player)) = ending {
            games.end(end_of(&game.game_id, reason, player)).await.unwrap();
        }
    }
    let all = games.list(ListGamesRequest::default()).await.unwrap().games;
    assert_eq!(all.len(), 20);

    for ruleset in [Ruleset::Unspecified, Ruleset::Standard, Ruleset::Atomic, Ruleset::Horde] {
        for result in [GameResult::Unspecified, WhiteWins, BlackWins, Draw, NoResult] {
            for (label, page_size) in [("", 2), ("third=0", 0)] {
                let is_wanted = |game: &&Game| {
                    [Ruleset::Unspecified, game.ruleset()].contains(&ruleset)
                        && [GameResult::Unspecified, game.outcome.unwrap_or_default().result()].contains(&result)
                        && (label.is_empty() || game.labels["third"] == "0")
                };
                let expected: Vec<_> = all.iter().filter(is_wanted).map(|game| game.game_id.clone()).collect();
                let mut request = ListGamesRequest { labels: labels(label), page_size, ..Default::default() };
                request.set_ruleset(ruleset);
                request.set_result(result);
                assert_eq!(games.list_all(request).await, expected, "{ruleset:?} {result:?} {label}");
            }
        }
    }
    let active_draws = ListGamesRequest { state: GameState::Active.into(), result: Draw.into(), ..Default::default() };
    assert!(games.list_all(active_draws).await.is_empty());
    for (ruleset, result) in [(99, 0), (0, 99)] {
        let unknown = ListGamesRequest { ruleset, result, ..Default::default() };
        assert_fault(games.list(unknown).await, Code::InvalidArgument, "INVALID_FIELD");
    }
}
