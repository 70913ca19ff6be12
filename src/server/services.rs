//! Gives each RPC to the service that has it.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Uri};
use prost::{Message, Name};
use tonic::body::Body;
use tonic_health::pb::health_server::HealthServer;
use tonic_reflection::pb::v1::server_reflection_server::ServerReflectionServer;
use tower::Service;

use super::call::{self, GrpcResponse, HandlerInput, HandlerOutput};
use super::health::Health;
use super::openapi;
use super::reflection::Reflection;
use crate::proto::game_service_server::{GameService, GameServiceServer};
use crate::proto::rules_service_server::{RulesService, RulesServiceServer};
use crate::rpc::{
    Answer, Call, CallError, Games, GamesRpc, Messages, Method, Reply, ReplySource, Result, Rpc, Rules, RulesRpc,
    StandardReply, decode, decode_all, decode_each,
};

const REFLECTION_V1: &str = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";

pub(super) struct Services {
    rules: Arc<Rules>,
    games: Arc<Games>,
    health: Arc<Health>,
    reflection: Arc<Reflection>,
}

impl call::Services for Services {
    fn serve_grpc(&self, method: &Method, mut request: Request<Body>) -> GrpcResponse {
        match method.rpc {
            Rpc::Rules(_) => RulesServiceServer::from_arc(self.rules.clone()).call(request),
            Rpc::Games(_) => GameServiceServer::from_arc(self.games.clone()).call(request),
            // The page is in no schema, and any generated server says so.
            Rpc::HealthCheck | Rpc::HealthWatch | Rpc::OpenApi => {
                HealthServer::from_arc(self.health.clone()).call(request)
            }
            Rpc::Reflection => {
                // The messages of v1alpha are the same.
                *request.uri_mut() = Uri::from_static(REFLECTION_V1);
                ServerReflectionServer::from_arc(self.reflection.clone()).call(request)
            }
        }
    }

    fn handle(&self, call: Call, input: HandlerInput) -> BoxFuture<'_, Result<HandlerOutput>> {
        match (call.method.rpc, input) {
            (Rpc::Rules(rpc), input) => Box::pin(self.handle_rules(rpc, call, input)),
            (Rpc::Games(rpc), input) => Box::pin(self.handle_games(rpc, call, input)),
            (rpc, input) => Box::pin(std::future::ready(self.handle_open(rpc, input))),
        }
    }
}

impl Services {
    pub(super) fn new(rules: Rules, games: Games, health: Health) -> std::result::Result<Box<Self>, String> {
        let reflection = Arc::new(Reflection::new()?);
        Ok(Box::new(Self { rules: Arc::new(rules), games: Arc::new(games), health: Arc::new(health), reflection }))
    }

    async fn handle_rules(&self, rpc: RulesRpc, call: Call, input: HandlerInput) -> Result<HandlerOutput> {
        let rules = &*self.rules;
        match rpc {
            RulesRpc::ValidateMove => reply(rules.validate_move(request(call, input)?).await),
            RulesRpc::BatchValidateMoves => reply(rules.batch_validate_moves(request(call, input)?).await),
            RulesRpc::AnalyzePosition => reply(rules.analyze_position(request(call, input)?).await),
            RulesRpc::FindHelpmate => reply(rules.find_helpmate(request(call, input)?).await),
            RulesRpc::CountSafeSquares => reply(rules.count_safe_squares(request(call, input)?).await),
            RulesRpc::PushStone => reply(rules.push_stone(request(call, input)?).await),
            RulesRpc::ValidatePgn => reply(rules.validate_pgn(request(call, input)?).await),
            RulesRpc::FormatPgn => reply(rules.format_pgn(request(call, input)?).await),
            RulesRpc::RenderBoard => reply(rules.render_board(request(call, input)?).await),
            RulesRpc::StreamPgn => Ok(stream(rules.read_pgn(call, decode_each(messages(input)?)).into())),
        }
    }

    async fn handle_games(&self, rpc: GamesRpc, call: Call, input: HandlerInput) -> Result<HandlerOutput> {
        let games = &*self.games;
        match rpc {
            GamesRpc::Start => reply(games.start(request(call, input)?).await),
            GamesRpc::Move => reply(games.r#move(request(call, input)?).await),
            GamesRpc::Status => reply(games.status(request(call, input)?).await),
            GamesRpc::End => reply(games.end(request(call, input)?).await),
            GamesRpc::ListGames => reply(games.list_games(request(call, input)?).await),
            GamesRpc::ExportPgn => reply(games.export_pgn(request(call, input)?).await),
            GamesRpc::Delete => reply(games.delete(request(call, input)?).await),
            GamesRpc::Offer => reply(games.offer(request(call, input)?).await),
            GamesRpc::AnswerOffer => reply(games.answer_offer(request(call, input)?).await),
            GamesRpc::TakeBack => reply(games.take_back(request(call, input)?).await),
            GamesRpc::AdjustClock => reply(games.adjust_clock(request(call, input)?).await),
            GamesRpc::SetLabels => reply(games.set_labels(request(call, input)?).await),
            GamesRpc::Relay => reply(games.relay(request(call, input)?).await),
            GamesRpc::CreateTicket => reply(games.create_ticket(request(call, input)?).await),
            GamesRpc::CheckIn => reply(games.check_in(request(call, input)?).await),
            GamesRpc::Overrule => reply(games.overrule(request(call, input)?).await),
            GamesRpc::ListRefusals => reply(games.list_refusals(request(call, input)?).await),
            GamesRpc::ImportPgn => Ok(stream(games.import(call, decode_all(messages(input)?)).into())),
            GamesRpc::ExportGames => Ok(stream(games.export(call, decode(message(input)?)?).await?)),
            GamesRpc::Watch => Ok(stream(games.follow_game(call, decode(message(input)?)?).await?)),
            GamesRpc::WatchGames => Ok(stream(games.follow_feed(call, decode(message(input)?)?).await?)),
        }
    }

    fn handle_open(&self, rpc: Rpc, input: HandlerInput) -> Result<HandlerOutput> {
        let health = |message| StandardReply { full_name: "grpc.health.v1.HealthCheckResponse", message };
        let reflection = |message| StandardReply { full_name: "grpc.reflection.v1.ServerReflectionResponse", message };
        Ok(match rpc {
            Rpc::HealthCheck => {
                HandlerOutput::Reply(Box::new(health(self.health.status(&Message::decode(message(input)?)?)?)))
            }
            Rpc::HealthWatch => stream(self.health.changes(Message::decode(message(input)?)?).map(health)),
            Rpc::Reflection => stream(self.reflection.answer_each(decode_each(messages(input)?)).map(reflection)),
            _ => HandlerOutput::Reply(Box::new(openapi::Document)),
        })
    }
}

fn message(input: HandlerInput) -> Result<Bytes> {
    let HandlerInput::Message(message) = input else { return Err(wrong_shape()) };
    Ok(message)
}

fn request<Q: Name + Default>(call: Call, input: HandlerInput) -> Result<tonic::Request<Q>> {
    let mut request = tonic::Request::new(decode(message(input)?)?);
    request.extensions_mut().insert(call);
    Ok(request)
}

fn messages(input: HandlerInput) -> Result<Messages<Bytes>> {
    let HandlerInput::Stream(messages) = input else { return Err(wrong_shape()) };
    Ok(messages)
}

fn wrong_shape() -> CallError {
    CallError::bug("the RPC's handler does not have the shape that the table of RPCs gives")
}

fn reply(answer: Answer<impl Reply>) -> Result<HandlerOutput> {
    Ok(HandlerOutput::Reply(Box::new(answer?.into_inner())))
}

fn stream(source: ReplySource<impl Reply>) -> HandlerOutput {
    HandlerOutput::Stream(source.map(|reply| Box::new(reply) as Box<dyn Reply>))
}
