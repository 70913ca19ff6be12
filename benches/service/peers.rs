//! The servers that a team could put together themselves. They fill in less of the reply than we do.

use std::process::{Child, Command};

use chess_rules::proto::rules_service_server::{RulesService, RulesServiceServer};
use chess_rules::proto::*;
use shakmaty::Position;
use tonic::{Request, Response, Result, Status, Streaming};

use crate::support::{eventually, free_port};

pub struct Peer {
    child: Child,
    pub address: String,
}

impl Peer {
    /// `stock`, `constant`, `python` or `node`.
    pub fn start(kind: &str) -> Self {
        let (program, arguments) = match kind {
            "python" => (
                std::env::var("PEER_PYTHON").expect("use benches/run").into(),
                vec!["benches/peers/python_chess_server.py"],
            ),
            "node" => ("node".into(), vec!["benches/peers/chess_js_server.mjs"]),
            _ => (std::env::current_exe().unwrap(), vec!["peer", kind]),
        };
        let address = format!("127.0.0.1:{}", free_port());
        let peer = Self { child: Command::new(program).args(arguments).arg(&address).spawn().unwrap(), address };
        crate::block_on(eventually(async || std::net::TcpStream::connect(&peer.address).is_ok()));
        peer
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `stock` is tonic around shakmaty on tokio's default runtime; `constant` does no chess, on one thread.
pub fn serve(kind: &str, address: &str) {
    let constant = (kind == "constant").then(|| validate(&crate::validation::constant_request()).unwrap());
    let mut runtime = if constant.is_some() {
        tokio::runtime::Builder::new_current_thread()
    } else {
        tokio::runtime::Builder::new_multi_thread()
    };
    let server = tonic::transport::Server::builder()
        .serve(address.parse().unwrap(), RulesServiceServer::new(Tonic { constant }));
    runtime.enable_all().build().unwrap().block_on(server).unwrap();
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

fn not_raced<T>() -> Result<T> {
    Err(Status::unimplemented("the peers only validate moves"))
}

#[tonic::async_trait]
impl RulesService for Tonic {
    type StreamPgnStream = futures_util::stream::Empty<Result<StreamPgnResponse>>;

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

    async fn analyze_position(&self, _: Request<AnalyzePositionRequest>) -> Result<Response<AnalyzePositionResponse>> {
        not_raced()
    }

    async fn count_safe_squares(
        &self,
        _: Request<CountSafeSquaresRequest>,
    ) -> Result<Response<CountSafeSquaresResponse>> {
        not_raced()
    }

    async fn push_stone(&self, _: Request<PushStoneRequest>) -> Result<Response<PushStoneResponse>> {
        not_raced()
    }

    async fn validate_pgn(&self, _: Request<ValidatePgnRequest>) -> Result<Response<ValidatePgnResponse>> {
        not_raced()
    }

    async fn stream_pgn(&self, _: Request<Streaming<StreamPgnRequest>>) -> Result<Response<Self::StreamPgnStream>> {
        not_raced()
    }
}
