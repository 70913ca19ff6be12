//! All that callers can read of a store.

use chess_rules::proto::*;

use crate::support::calls::{Games, rest_of};
use crate::support::feed::{from_start, labels};

/// Each reply, after what was asked. A reply is in its debug form, which shows every field.
#[derive(Default)]
pub struct View(Vec<(String, String)>);

impl View {
    pub async fn of(games: &Games) -> Self {
        let mut view = Self::default();
        for id in games.list_all(ListGamesRequest::default()).await {
            view.add_game(games, &id).await;
        }
        let lists = [
            ListGamesRequest { page_size: 1000, ..Default::default() },
            ListGamesRequest { page_size: 7, brief: true, state: GameState::Over.into(), ..Default::default() },
            ListGamesRequest { labels: labels("seed=1"), ..Default::default() },
            ListGamesRequest { result: GameResult::BlackWins.into(), ..Default::default() },
            ListGamesRequest { result: GameResult::Draw.into(), ..Default::default() },
            ListGamesRequest { ruleset: Ruleset::Atomic.into(), ..Default::default() },
            ListGamesRequest { ended_after: Some(Default::default()), ..Default::default() },
        ];
        for request in lists {
            let page = games.list(request.clone()).await.unwrap();
            view.add(format!("{request:?}"), (page.games, page.damaged_game_ids, page.next_page_token));
        }
        for event in games.events(from_start()).await.unwrap() {
            view.add(format!("the event of {}", event.game_id), WatchGamesResponse { server_time: None, ..event });
        }
        view
    }

    async fn add_game(&mut self, games: &Games, id: &str) {
        let status = games.status(id).await.unwrap();
        let last = status.game.as_ref().unwrap().revision;
        self.add(format!("the status of {id}"), StatusReply { server_time: None, ..status });
        self.add(format!("the PGN of {id}"), games.export(id).await.unwrap());
        for after in [0, (last - 20).max(0), last - 1, last] {
            for game in rest_of(games.watch(id, after, true).await.unwrap()).await.unwrap() {
                self.add(format!("a watch of {id} after {after}"), game);
            }
        }
    }

    pub fn add(&mut self, asked: String, reply: impl std::fmt::Debug) {
        self.0.push((asked, format!("{reply:?}")));
    }

    #[track_caller]
    pub fn assert_same_as(&self, other: &Self) {
        self.0.iter().zip(&other.0).for_each(|(own, others)| assert_eq!(own, others));
        assert_eq!(self.0.len(), other.0.len());
    }
}
