//! The one table of RPCs. A method that is not listed cannot be called, so none can be left unguarded. One
//! that has no `tickets` here is closed to every ticket.

use std::sync::OnceLock;

use bytes::Bytes as Protobuf;
use prometheus::{Histogram, IntCounter};
use prost::Name;
use prost_reflect::MessageDescriptor;

use super::lists::EncodedList;
use super::lists::ListLimit::{self, Bytes, Items};
use super::tickets::{Holders, Ticket, TicketRequest, TicketRule, confine};
use super::{CallError, MAX_MESSAGE_BYTES, Result};
use crate::games::MAX_LABELS;
use crate::notation::MAX_PLIES;
use crate::proto;

const MAX_OPEN_MESSAGE_BYTES: usize = 16 << 10;
pub(super) const HISTORY: ListLimit = Items("history", MAX_PLIES);

static METHODS: [Method; 36] = [
    rules("chessrules.v1.RulesService/ValidateMove", RulesRpc::ValidateMove).lists(&[HISTORY]),
    rules("chessrules.v1.RulesService/BatchValidateMoves", RulesRpc::BatchValidateMoves)
        .lists(&[Items("requests", 5000)])
        .decoded_by_handler(),
    rules("chessrules.v1.RulesService/AnalyzePosition", RulesRpc::AnalyzePosition).lists(&[HISTORY]),
    rules("chessrules.v1.RulesService/FindHelpmate", RulesRpc::FindHelpmate).lists(&[HISTORY]).cost(Cost::Search),
    rules("chessrules.v1.RulesService/CountSafeSquares", RulesRpc::CountSafeSquares).lists(&[Items("bishops", 64)]),
    rules("chessrules.v1.RulesService/PushStone", RulesRpc::PushStone).lists(&[Items("steps", 100_000)]),
    rules("chessrules.v1.RulesService/ValidatePgn", RulesRpc::ValidatePgn),
    rules("chessrules.v1.RulesService/StreamPgn", RulesRpc::StreamPgn).shape(Shape::StreamsBoth).decoded_by_handler(),
    rules("chessrules.v1.RulesService/FormatPgn", RulesRpc::FormatPgn)
        .lists(&[Items("games", 10_000)])
        .decoded_by_handler(),
    rules("chessrules.v1.RulesService/RenderBoard", RulesRpc::RenderBoard).lists(&[
        HISTORY,
        Items("marks", 64),
        Items("arrows", 64),
    ]),
    games("chessrules.v1.GameService/Start", GamesRpc::Start, Scope::Write, Cost::Write).lists(&[
        Items("history", MAX_PLIES),
        Items("labels", MAX_LABELS),
        Bytes("time_control", 4096),
    ]),
    games("chessrules.v1.GameService/Move", GamesRpc::Move, Scope::Write, Cost::Write)
        .tickets::<proto::MoveRequest>(Holders::Players),
    // A large read if it asks for the moves.
    games("chessrules.v1.GameService/Status", GamesRpc::Status, Scope::Read, Cost::Read)
        .tickets::<proto::StatusRequest>(Holders::All),
    games("chessrules.v1.GameService/End", GamesRpc::End, Scope::Write, Cost::Write)
        .tickets::<proto::EndRequest>(Holders::Players),
    games("chessrules.v1.GameService/Watch", GamesRpc::Watch, Scope::Read, Cost::Read)
        .shape(Shape::StreamsReplies)
        .tickets::<proto::WatchRequest>(Holders::All),
    games("chessrules.v1.GameService/ListGames", GamesRpc::ListGames, Scope::Read, Cost::LargeRead).lists(&[
        Items("labels", MAX_LABELS),
        Items("any_labels", MAX_LABELS),
        Items("label_prefixes", MAX_LABELS),
    ]),
    games("chessrules.v1.GameService/ExportPgn", GamesRpc::ExportPgn, Scope::Read, Cost::LargeRead)
        .tickets::<proto::ExportPgnRequest>(Holders::All),
    games("chessrules.v1.GameService/Delete", GamesRpc::Delete, Scope::Admin, Cost::Write),
    games("chessrules.v1.GameService/Offer", GamesRpc::Offer, Scope::Write, Cost::Write)
        .tickets::<proto::OfferRequest>(Holders::Players),
    games("chessrules.v1.GameService/AnswerOffer", GamesRpc::AnswerOffer, Scope::Write, Cost::Write)
        .tickets::<proto::AnswerOfferRequest>(Holders::Players),
    games("chessrules.v1.GameService/TakeBack", GamesRpc::TakeBack, Scope::Write, Cost::Write),
    games("chessrules.v1.GameService/AdjustClock", GamesRpc::AdjustClock, Scope::Write, Cost::Write)
        .tickets::<proto::AdjustClockRequest>(Holders::Players),
    games("chessrules.v1.GameService/WatchGames", GamesRpc::WatchGames, Scope::Read, Cost::Read)
        .shape(Shape::StreamsReplies)
        .lists(&[Bytes("kinds", 128), Items("labels", MAX_LABELS), Items("any_labels", MAX_LABELS)]),
    // An import's tags can be removed too, so there may be more keys to remove than a game has labels.
    games("chessrules.v1.GameService/SetLabels", GamesRpc::SetLabels, Scope::Write, Cost::Write).lists(&[
        Items("set", MAX_LABELS),
        Items("remove", 256),
        Items("expect", MAX_LABELS),
        Items("expect_absent", 256),
    ]),
    games("chessrules.v1.GameService/Relay", GamesRpc::Relay, Scope::Write, Cost::Write)
        .lists(&[Items("labels", MAX_LABELS)]),
    games("chessrules.v1.GameService/CreateTicket", GamesRpc::CreateTicket, Scope::Tickets, Cost::BySize)
        .lists(&[Bytes("may", 128)]),
    // It seldom writes, so it queues as a read.
    games("chessrules.v1.GameService/CheckIn", GamesRpc::CheckIn, Scope::Write, Cost::Write)
        .tickets::<proto::CheckInRequest>(Holders::Players),
    games("chessrules.v1.GameService/Overrule", GamesRpc::Overrule, Scope::Admin, Cost::Write),
    games("chessrules.v1.GameService/ListRefusals", GamesRpc::ListRefusals, Scope::Read, Cost::LargeRead),
    games("chessrules.v1.GameService/ImportPgn", GamesRpc::ImportPgn, Scope::Write, Cost::Write)
        .shape(Shape::StreamsBoth)
        .lists(&[Items("labels", MAX_LABELS)])
        .decoded_by_handler(),
    // Each of its pages queues as a large read.
    games("chessrules.v1.GameService/ExportGames", GamesRpc::ExportGames, Scope::Read, Cost::Read)
        .shape(Shape::StreamsReplies)
        .lists(&[Bytes("filter", 64 << 10)]),
    open("grpc.health.v1.Health/Check", Rpc::HealthCheck),
    open("grpc.health.v1.Health/Watch", Rpc::HealthWatch).shape(Shape::StreamsReplies),
    open("grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Rpc::Reflection).shape(Shape::StreamsBoth),
    open("grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Rpc::Reflection).shape(Shape::StreamsBoth),
    // This page is in no schema. It is listed so that it is limited and counted like any call.
    open("openapi.json", Rpc::OpenApi),
];

/// Which handler answers a method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rpc {
    Rules(RulesRpc),
    Games(GamesRpc),
    HealthCheck,
    HealthWatch,
    Reflection,
    OpenApi,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RulesRpc {
    ValidateMove,
    BatchValidateMoves,
    AnalyzePosition,
    FindHelpmate,
    CountSafeSquares,
    PushStone,
    ValidatePgn,
    StreamPgn,
    FormatPgn,
    RenderBoard,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GamesRpc {
    Start,
    Move,
    Status,
    End,
    Watch,
    ListGames,
    ExportPgn,
    Delete,
    Offer,
    AnswerOffer,
    TakeBack,
    AdjustClock,
    WatchGames,
    SetLabels,
    Relay,
    CreateTicket,
    CheckIn,
    Overrule,
    ListRefusals,
    ImportPgn,
    ExportGames,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Unary,
    StreamsReplies,
    StreamsBoth,
}

/// The kind of work that a call is, which decides the queue that it waits in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cost {
    /// Work in proportion to the request. Only a long request is queued, for the thread pool.
    BySize,
    /// Long work, however short the request. Its handler queues for the thread pool by itself.
    Search,
    Write,
    Read,
    /// A read that can take several MiB while it runs, however short its request is.
    LargeRead,
}

/// What a token must allow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Rules,
    Read,
    Write,
    Admin,
    Tickets,
}

impl Scope {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Rules => "rules",
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
            Self::Tickets => "tickets",
        }
    }

    pub(crate) fn parse_list(list: &str) -> Option<Vec<Self>> {
        let all = [Self::Rules, Self::Read, Self::Write, Self::Admin, Self::Tickets];
        list.split(',')
            .map(|name| all.into_iter().find(|scope| scope.name().eq_ignore_ascii_case(name.trim())))
            .collect()
    }
}

pub(crate) struct Method {
    /// `package.Service/Method`.
    pub(crate) name: &'static str,
    pub(crate) rpc: Rpc,
    pub(crate) shape: Shape,
    /// `None` needs no token.
    pub(crate) scope: Option<Scope>,
    /// `None` is closed to tickets.
    tickets: Option<TicketRule>,
    pub(crate) cost: Cost,
    lists: &'static [ListLimit],
    /// Whether `chess-server` hands its requests past tonic's decoder, which would hold too much of them in memory: a list
    /// in `Call::encoded_list`, and a stream as an `EncodedStream`.
    pub(crate) is_decoded_by_handler: bool,
    /// Its metrics for calls that succeed, looked up once.
    pub(crate) successes: OnceLock<(IntCounter, Histogram)>,
    /// The schema of its request, looked up once.
    pub(super) request: OnceLock<Option<MessageDescriptor>>,
}

const fn method(name: &'static str, rpc: Rpc, scope: Option<Scope>) -> Method {
    Method {
        name,
        rpc,
        shape: Shape::Unary,
        scope,
        tickets: None,
        cost: Cost::BySize,
        lists: &[],
        is_decoded_by_handler: false,
        successes: OnceLock::new(),
        request: OnceLock::new(),
    }
}

const fn open(name: &'static str, rpc: Rpc) -> Method {
    method(name, rpc, None)
}

const fn rules(name: &'static str, rpc: RulesRpc) -> Method {
    method(name, Rpc::Rules(rpc), Some(Scope::Rules))
}

const fn games(name: &'static str, rpc: GamesRpc, scope: Scope, cost: Cost) -> Method {
    method(name, Rpc::Games(rpc), Some(scope)).cost(cost)
}

impl Method {
    const fn shape(mut self, shape: Shape) -> Self {
        self.shape = shape;
        self
    }

    const fn cost(mut self, cost: Cost) -> Self {
        self.cost = cost;
        self
    }

    const fn lists(mut self, lists: &'static [ListLimit]) -> Self {
        self.lists = lists;
        self
    }

    const fn decoded_by_handler(mut self) -> Self {
        self.is_decoded_by_handler = true;
        self
    }

    /// Opens the RPC, whose request is a `Q`, to `holders` for their own game.
    const fn tickets<Q: TicketRequest>(mut self, holders: Holders) -> Self {
        self.tickets = Some(TicketRule { holders, confine: confine::<Q> });
        self
    }

    pub(crate) fn at(path: &str) -> Option<&'static Self> {
        let name = path.strip_prefix('/')?;
        METHODS.iter().find(|method| method.name == name)
    }

    /// The RPC of our own schema whose request is a `Q`. Each request is named after its RPC.
    pub(crate) fn taking<Q: Name>() -> Result<&'static Self> {
        let rpc = Q::NAME.strip_suffix("Request").unwrap_or_default();
        let takes_it = |method: &&Self| method.name.strip_suffix(rpc).is_some_and(|service| service.ends_with('/'));
        METHODS.iter().find(takes_it).ok_or_else(|| CallError::bug(format_args!("no RPC takes a {}", Q::NAME)))
    }

    pub(crate) fn all() -> &'static [Self] {
        &METHODS
    }

    /// Without its service.
    pub(crate) fn short_name(&self) -> &'static str {
        self.name.split_once('/').map_or(self.name, |(_, method)| method)
    }

    pub(crate) fn is_health(&self) -> bool {
        matches!(self.rpc, Rpc::HealthCheck | Rpc::HealthWatch)
    }

    pub(crate) fn is_of_game_service(&self) -> bool {
        matches!(self.rpc, Rpc::Games(_))
    }

    /// Whether it is a watch or the feed, which stay open and take a place among `--max-watchers`.
    pub(crate) fn follows_games(&self) -> bool {
        matches!(self.rpc, Rpc::Games(GamesRpc::Watch | GamesRpc::WatchGames))
    }

    /// Whether it needs no token.
    pub(crate) fn is_open(&self) -> bool {
        self.scope.is_none()
    }

    pub(crate) fn changes_games(&self) -> bool {
        self.cost == Cost::Write
    }

    /// Whether its errors go into its game's record of refusals.
    pub(crate) fn has_refusals_recorded(&self) -> bool {
        self.changes_games()
            && !matches!(self.rpc, Rpc::Games(GamesRpc::Start | GamesRpc::CheckIn | GamesRpc::ImportPgn))
    }

    /// Whether a GET may call it.
    pub(crate) fn only_reads(&self) -> bool {
        self.shape == Shape::Unary && !self.changes_games()
    }

    /// The limit on one of the request's lists, in either spelling of its name.
    pub(super) fn most_items(&self, field: &str) -> Option<usize> {
        let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
        self.lists.iter().find_map(|list| match list {
            Items(name, most) if letters(name) == letters(field) => Some(*most),
            _ => None,
        })
    }

    pub(crate) fn max_message_bytes(&self) -> usize {
        if self.is_open() { MAX_OPEN_MESSAGE_BYTES } else { MAX_MESSAGE_BYTES }
    }

    /// Refuses a ticket that could not call this RPC with any request.
    pub(crate) fn check_holder(&self, ticket: &Ticket) -> Result<()> {
        self.ticket_rule()?.holders.check(ticket)
    }

    /// Refuses a request that goes beyond its ticket. Gives it back with its `player` set to the seat.
    pub(crate) fn confine(&self, ticket: &Ticket, request: Protobuf) -> Result<Protobuf> {
        (self.ticket_rule()?.confine)(ticket, request)
    }

    fn ticket_rule(&self) -> Result<TicketRule> {
        let closed = || CallError::beyond_ticket("authorization", format_args!("{} needs a token", self.short_name()));
        self.tickets.ok_or_else(closed)
    }

    pub(super) fn check_lists<Q: Name>(&self, request: &[u8]) -> Result<()> {
        self.lists.iter().try_for_each(|list| list.check::<Q>(request))
    }

    pub(super) fn check_before_decoding<Q: Name>(&self, request: &[u8]) -> Result<()> {
        self.check_lists::<Q>(request)?;
        let is_list = self.is_decoded_by_handler && self.shape == Shape::Unary;
        if is_list { EncodedList::check_for_decoding_whole(request) } else { Ok(()) }
    }
}
