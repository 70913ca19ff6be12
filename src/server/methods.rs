//! Every method that is served. One that is not listed cannot be called, so none can be left unguarded.

use std::sync::OnceLock;

use prometheus::{Histogram, IntCounter};

use super::tokens::Scope;
use crate::rpc::MAX_MESSAGE_BYTES;

const MAX_OPEN_MESSAGE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Service {
    Rules,
    Games,
    Health,
    Reflection,
    ReflectionAlpha,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Unary,
    StreamsReplies,
    StreamsBoth,
}

pub(super) struct Method {
    /// `package.Service/Method`.
    pub(super) name: &'static str,
    pub(super) service: Service,
    pub(super) shape: Shape,
    /// `None` needs no token.
    pub(super) scope: Option<Scope>,
    /// Its metrics for calls that succeed, looked up once.
    pub(super) successes: OnceLock<(IntCounter, Histogram)>,
}

const fn method(name: &'static str, service: Service, shape: Shape, scope: Option<Scope>) -> Method {
    Method { name, service, shape, scope, successes: OnceLock::new() }
}

const fn rules(name: &'static str, shape: Shape) -> Method {
    method(name, Service::Rules, shape, Some(Scope::Rules))
}

const fn games(name: &'static str, shape: Shape, scope: Scope) -> Method {
    method(name, Service::Games, shape, Some(scope))
}

static METHODS: [Method; 19] = [
    rules("chessrules.v1.RulesService/ValidateMove", Shape::Unary),
    rules("chessrules.v1.RulesService/BatchValidateMoves", Shape::Unary),
    rules("chessrules.v1.RulesService/AnalyzePosition", Shape::Unary),
    rules("chessrules.v1.RulesService/CountSafeSquares", Shape::Unary),
    rules("chessrules.v1.RulesService/PushStone", Shape::Unary),
    rules("chessrules.v1.RulesService/ValidatePgn", Shape::Unary),
    rules("chessrules.v1.RulesService/StreamPgn", Shape::StreamsBoth),
    games("chessrules.v1.GameService/Start", Shape::Unary, Scope::Write),
    games("chessrules.v1.GameService/Move", Shape::Unary, Scope::Write),
    games("chessrules.v1.GameService/Status", Shape::Unary, Scope::Read),
    games("chessrules.v1.GameService/End", Shape::Unary, Scope::Write),
    games("chessrules.v1.GameService/Watch", Shape::StreamsReplies, Scope::Read),
    games("chessrules.v1.GameService/ListGames", Shape::Unary, Scope::Read),
    games("chessrules.v1.GameService/ExportPgn", Shape::Unary, Scope::Read),
    games("chessrules.v1.GameService/Delete", Shape::Unary, Scope::Admin),
    method("grpc.health.v1.Health/Check", Service::Health, Shape::Unary, None),
    method("grpc.health.v1.Health/Watch", Service::Health, Shape::StreamsReplies, None),
    method("grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Service::Reflection, Shape::StreamsBoth, None),
    method(
        "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        Service::ReflectionAlpha,
        Shape::StreamsBoth,
        None,
    ),
];

impl Method {
    pub(super) fn at(path: &str) -> Option<&'static Self> {
        let name = path.strip_prefix('/')?;
        METHODS.iter().find(|method| method.name == name)
    }

    /// `package.Service` and `Method`.
    pub(super) fn split_name(&self) -> (&'static str, &'static str) {
        self.name.split_once('/').unwrap_or_default()
    }

    pub(super) fn is_open(&self) -> bool {
        self.scope.is_none()
    }

    pub(super) fn changes_games(&self) -> bool {
        matches!(self.scope, Some(Scope::Write | Scope::Admin))
    }

    pub(super) fn max_message_bytes(&self) -> usize {
        if self.is_open() { MAX_OPEN_MESSAGE_BYTES } else { MAX_MESSAGE_BYTES }
    }
}
