//! The Rust servers that a team could put together around shakmaty. They fill in less of the reply than we do.

use axum::Json;
use axum::serve::ListenerExt;
use chess_rules::proto::rules_service_server::{RulesService, RulesServiceServer};
use chess_rules::proto::*;
use serde::{Deserialize, Serialize};
use shakmaty::Position;
use tokio::runtime::Builder;
use tonic::{Request, Response, Result, Status};

/// `stock` is tonic on tokio's default runtime. The rest have one thread, as a core of ours has: `tuned` is tonic again,
/// `constant` is tonic with no chess, and `axum` speaks JSON.
pub fn serve(kind: &str, address: &str) {
    let mut runtime = if kind == "stock" { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    runtime.enable_all().build().unwrap().block_on(async {
        if kind == "axum" {
            let routes =
                axum::Router::new().route("/chessrules.v1.RulesService/ValidateMove", axum::routing::post(in_json));
            let listener = tokio::net::TcpListener::bind(address).await.unwrap();
            return axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), routes).await.unwrap();
        }
        let service = RulesServiceServer::new(Tonic { constant: (kind == "constant").then(constant_reply) });
        tonic::transport::Server::builder().serve(address.parse().unwrap(), service).await.unwrap();
    });
}

fn request(fen: String, text: String) -> ValidateMoveRequest {
    ValidateMoveRequest { fen, r#move: Some(Move { text, ..Default::default() }), ..Default::default() }
}

pub fn constant_reply() -> ValidateMoveResponse {
    let kiwipete = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1";
    validate(&request(kiwipete.to_owned(), "e5f7".to_owned())).unwrap()
}

#[derive(Deserialize)]
struct JsonRequest {
    fen: String,
    r#move: JsonMove,
}

#[derive(Deserialize)]
struct JsonMove {
    text: String,
}

#[derive(Serialize)]
struct JsonReply {
    legal: bool,
    played: Option<JsonPlayed>,
    fen: String,
    over: bool,
}

#[derive(Serialize)]
struct JsonPlayed {
    uci: String,
    san: String,
}

async fn in_json(Json(asked): Json<JsonRequest>) -> Json<Option<JsonReply>> {
    Json(validate(&request(asked.fen, asked.r#move.text)).map(|reply| JsonReply {
        legal: reply.legal,
        played: reply.played.map(|played| JsonPlayed { uci: played.uci, san: played.san }),
        fen: reply.fen,
        over: reply.outcome.is_some(),
    }))
}

pub fn validate(request: &ValidateMoveRequest) -> Option<ValidateMoveResponse> {
    let mode = shakmaty::CastlingMode::Standard;
    let mut position: shakmaty::Chess = request.fen.parse::<shakmaty::fen::Fen>().ok()?.into_position(mode).ok()?;
    let legal = request.r#move.as_ref()?.text.parse::<shakmaty::uci::UciMove>().ok()?.to_move(&position).ok();
    let played = legal.map(|legal| PlayedMove {
        uci: legal.to_uci(mode).to_string(),
        san: shakmaty::san::SanPlus::from_move_and_play_unchecked(&mut position, legal).to_string(),
        ..Default::default()
    });
    Some(ValidateMoveResponse {
        legal: played.is_some(),
        played,
        fen: shakmaty::fen::Fen::from_position(&position, shakmaty::EnPassantMode::Legal).to_string(),
        outcome: position.is_game_over().then(Outcome::default),
        ..Default::default()
    })
}

struct Tonic {
    constant: Option<ValidateMoveResponse>,
}

#[tonic::async_trait]
impl RulesService for Tonic {
    async fn validate_move(&self, request: Request<ValidateMoveRequest>) -> Result<Response<ValidateMoveResponse>> {
        let response = self.constant.clone().or_else(|| validate(request.get_ref()));
        response.map(Response::new).ok_or_else(|| Status::invalid_argument("unreadable"))
    }

    async fn batch_validate_moves(
        &self,
        request: Request<BatchValidateMovesRequest>,
    ) -> Result<Response<BatchValidateMovesResponse>> {
        let result = |request| BatchResult { result: validate(request).map(batch_result::Result::Response) };
        Ok(Response::new(BatchValidateMovesResponse {
            results: request.get_ref().requests.iter().map(result).collect(),
        }))
    }
}
