//! Short forms of the calls.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use chess_rules::proto::game_service_client::GameServiceClient;
use chess_rules::proto::*;
use tonic::transport::Channel;
use tonic::{Code, Response, Status, Streaming};
use tonic_types::StatusExt;

pub type Reply<T> = Result<T, Status>;

pub fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

pub fn text_move(text: &str) -> Option<Move> {
    Some(Move { text: text.to_owned(), ..Default::default() })
}

pub fn validation(fen: &str, text: &str) -> ValidateMoveRequest {
    ValidateMoveRequest { fen: fen.to_owned(), r#move: text_move(text), ..Default::default() }
}

pub fn new_game(id: &str) -> StartRequest {
    StartRequest { game_id: id.to_owned(), ..Default::default() }
}

pub fn move_in(id: &str, text: &str, expected_revision: i32) -> MoveRequest {
    MoveRequest { game_id: id.to_owned(), r#move: text_move(text), expected_revision, ..Default::default() }
}

pub fn end_of(id: &str, reason: EndReason, player: Color) -> EndRequest {
    EndRequest { game_id: id.to_owned(), reason: reason.into(), player: player.into(), ..Default::default() }
}

/// An error's code and reason, which it must carry both ways.
#[track_caller]
pub fn fault<T: Debug>(reply: Reply<T>) -> (Code, String) {
    let status = reply.unwrap_err();
    let info = status.get_details_error_info().unwrap_or_else(|| panic!("no ErrorInfo: {status:?}"));
    assert_eq!(
        (info.domain.as_str(), status.metadata().get("chess-reason").unwrap().to_str().unwrap()),
        ("chessrules", info.reason.as_str())
    );
    (status.code(), info.reason)
}

#[track_caller]
pub fn assert_fault<T: Debug>(reply: Reply<T>, code: Code, reason: &str) {
    assert_eq!(fault(reply), (code, reason.to_owned()));
}

/// The store is unavailable, and the error says why.
#[track_caller]
pub fn assert_unavailable<T: Debug>(reply: Reply<T>, cause: &str) {
    assert!(reply.as_ref().is_err_and(|status| status.message().contains(cause)), "{cause}: {reply:?}");
    assert_fault(reply, Code::Unavailable, "STORE_UNAVAILABLE");
}

/// Whether a call may have failed for want of a server or a store, and not for what it asked.
pub fn is_transient(status: &Status) -> bool {
    matches!(status.code(), Code::Unavailable | Code::ResourceExhausted)
        || !status.metadata().contains_key("chess-reason")
}

pub async fn retrying<T, F: Future<Output = Reply<T>>>(mut call: impl FnMut() -> F) -> Reply<T> {
    let deadline = Instant::now() + super::PATIENCE;
    loop {
        match call().await {
            Err(status) if is_transient(&status) && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(10)).await
            }
            done => return done,
        }
    }
}

#[derive(Clone)]
pub struct Games(pub Channel);

impl Games {
    pub fn stub(&self) -> GameServiceClient<Channel> {
        GameServiceClient::new(self.0.clone())
    }

    pub async fn start(&self, request: StartRequest) -> Reply<StartResponse> {
        self.stub().start(request).await.map(Response::into_inner)
    }

    pub async fn play(&self, request: MoveRequest) -> Reply<MoveResponse> {
        self.stub().r#move(request).await.map(Response::into_inner)
    }

    /// Starts a game and plays `moves`, split at spaces, one call each.
    pub async fn play_out(&self, start: StartRequest, moves: &str) -> Game {
        let mut game = self.start(start).await.unwrap().game.unwrap();
        for text in moves.split_whitespace() {
            game = self.play(move_in(&game.game_id, text, game.revision)).await.expect(text).game.unwrap();
        }
        game
    }

    pub async fn end(&self, request: EndRequest) -> Reply<EndResponse> {
        self.stub().end(request).await.map(Response::into_inner)
    }

    pub async fn status(&self, id: &str) -> Reply<StatusReply> {
        self.stub()
            .status(StatusRequest { game_id: id.to_owned(), include_moves: true, ..Default::default() })
            .await
            .map(Response::into_inner)
    }

    /// In UCI.
    pub async fn moves(&self, id: &str) -> Vec<String> {
        retrying(|| self.status(id)).await.unwrap().moves.into_iter().map(|played| played.uci).collect()
    }

    pub async fn watch(&self, id: &str, after_revision: i32, until_current: bool) -> Reply<Streaming<WatchResponse>> {
        self.stub()
            .watch(WatchRequest { game_id: id.to_owned(), after_revision, until_current, ..Default::default() })
            .await
            .map(Response::into_inner)
    }

    pub async fn timeline(&self, id: &str) -> Vec<Game> {
        rest_of(self.watch(id, 0, true).await.unwrap()).await.unwrap()
    }

    pub async fn list(&self, request: ListGamesRequest) -> Reply<ListGamesResponse> {
        self.stub().list_games(request).await.map(Response::into_inner)
    }

    /// The ids on every page.
    pub async fn list_all(&self, mut request: ListGamesRequest) -> Vec<String> {
        let mut ids = Vec::new();
        loop {
            let page = self.list(request.clone()).await.unwrap();
            ids.extend(page.games.into_iter().map(|game| game.game_id));
            if page.next_page_token.is_empty() {
                return ids;
            }
            request.page_token = page.next_page_token;
        }
    }

    pub async fn export(&self, id: &str) -> Reply<String> {
        Ok(self.stub().export_pgn(ExportPgnRequest { game_id: id.to_owned() }).await?.into_inner().pgn)
    }

    pub async fn refusals(&self, id: &str) -> Reply<ListRefusalsResponse> {
        self.stub().list_refusals(ListRefusalsRequest { game_id: id.to_owned() }).await.map(Response::into_inner)
    }

    /// Waits until the game has had `count` refusals, kept or omitted.
    pub async fn until_refusals(&self, id: &str, count: usize) -> ListRefusalsResponse {
        let mut record = ListRefusalsResponse::default();
        super::eventually(async || {
            record = retrying(|| self.refusals(id)).await.unwrap();
            let found = record.refusals.len() + record.omitted as usize;
            assert!(found <= count, "{record:?}");
            found == count
        })
        .await;
        record
    }

    pub async fn delete(&self, id: &str) -> Reply<()> {
        self.stub().delete(DeleteRequest { game_id: id.to_owned() }).await.map(drop)
    }
}

pub async fn next_of(watch: &mut Streaming<WatchResponse>) -> Reply<Option<Game>> {
    Ok(tokio::time::timeout(super::PATIENCE, watch.message())
        .await
        .expect("the watch went silent")?
        .and_then(|response| response.game))
}

pub async fn rest_of(mut watch: Streaming<WatchResponse>) -> Reply<Vec<Game>> {
    let mut games = Vec::new();
    while let Some(game) = next_of(&mut watch).await? {
        games.push(game);
    }
    Ok(games)
}
