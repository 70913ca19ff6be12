"""Every RPC under its own name, with its request and reply. Each is retried as far as that is safe."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import Any, Generic, Protocol, TypeVar, overload

from ._call import Call
from ._revisions import Revisions
from ._rpcs import call_unary
from ._runtime import Reply, Request
from ._session import Session
from ._standing import Standing
from ._streams import export_games, import_pgn, stream_pgn, watch_games
from ._threads import iterate, run
from .v1 import game_service_pb2 as games
from .v1 import rules_service_pb2 as rules

Input = TypeVar("Input", contravariant=True)
Output = TypeVar("Output", covariant=True)
Source = TypeVar("Source")


class Blocking:
    """Marks the services of a `Client`."""


class Awaiting:
    """Marks the services of an `AsyncClient`."""


Mode = TypeVar("Mode", Blocking, Awaiting)


class Method(Protocol[Input, Output]):
    def __call__(self, request: Input, /, *, timeout: float | None = None) -> Output: ...


class Service(Generic[Mode]):
    def __init__(self, session: Session, mode: type[Mode]) -> None:
        self._session = session
        self._is_blocking = mode is Blocking


class Unary(Generic[Request, Reply]):
    def __init__(self, request: type[Request], reply: type[Reply]) -> None:
        self._request = request

    @overload
    def __get__(self, service: Service[Blocking], owner: type) -> Method[Request, Reply]: ...
    @overload
    def __get__(self, service: Service[Awaiting], owner: type) -> Method[Request, Coroutine[Any, Any, Reply]]: ...
    def __get__(self, service: Service[Any], owner: type) -> Any:
        def method(request: Request, /, *, timeout: float | None = None) -> Any:
            check_type(request, self._request)
            reply = call_unary(Call(service._session, timeout), request)
            return run(reply) if service._is_blocking else reply

        return method


class Streaming(Generic[Source, Reply]):
    def __init__(self, start: Callable[[Call, Source], AsyncGenerator[Reply, None]], request: type | None) -> None:
        self._start = start
        self._request = request

    @overload
    def __get__(self, service: Service[Blocking], owner: type) -> Method[Source, Generator[Reply, None, None]]: ...
    @overload
    def __get__(self, service: Service[Awaiting], owner: type) -> Method[Source, AsyncGenerator[Reply, None]]: ...
    def __get__(self, service: Service[Any], owner: type) -> Any:
        def method(request: Source, /, *, timeout: float | None = None) -> Any:
            if self._request:
                check_type(request, self._request)
            replies = self._start(Call(service._session, timeout), request)
            return iterate(replies) if service._is_blocking else replies

        return method


def check_type(request: object, expected: type) -> None:
    if not isinstance(request, expected):
        raise TypeError(f"expected {expected.__name__}, not {type(request).__name__}")


def watch(call: Call, request: games.WatchRequest) -> AsyncGenerator[games.WatchResponse, None]:
    return Revisions(call, request, Standing(call.session.server_time, request.game_id)).read()


class RulesService(Service[Mode]):
    ValidateMove = Unary(rules.ValidateMoveRequest, rules.ValidateMoveResponse)
    BatchValidateMoves = Unary(rules.BatchValidateMovesRequest, rules.BatchValidateMovesResponse)
    AnalyzePosition = Unary(rules.AnalyzePositionRequest, rules.AnalyzePositionResponse)
    FindHelpmate = Unary(rules.FindHelpmateRequest, rules.FindHelpmateResponse)
    CountSafeSquares = Unary(rules.CountSafeSquaresRequest, rules.CountSafeSquaresResponse)
    PushStone = Unary(rules.PushStoneRequest, rules.PushStoneResponse)
    ValidatePgn = Unary(rules.ValidatePgnRequest, rules.ValidatePgnResponse)
    FormatPgn = Unary(rules.FormatPgnRequest, rules.FormatPgnResponse)
    RenderBoard = Unary(rules.RenderBoardRequest, rules.RenderBoardResponse)
    StreamPgn = Streaming(stream_pgn, None)
    """Takes a function that gives the requests, since a retry needs them again."""


class GameService(Service[Mode]):
    Start = Unary(games.StartRequest, games.StartResponse)
    Move = Unary(games.MoveRequest, games.MoveResponse)
    Status = Unary(games.StatusRequest, games.StatusReply)
    End = Unary(games.EndRequest, games.EndResponse)
    ListGames = Unary(games.ListGamesRequest, games.ListGamesResponse)
    ExportPgn = Unary(games.ExportPgnRequest, games.ExportPgnResponse)
    Delete = Unary(games.DeleteRequest, games.DeleteResponse)
    Offer = Unary(games.OfferRequest, games.OfferResponse)
    AnswerOffer = Unary(games.AnswerOfferRequest, games.AnswerOfferResponse)
    TakeBack = Unary(games.TakeBackRequest, games.TakeBackResponse)
    AdjustClock = Unary(games.AdjustClockRequest, games.AdjustClockResponse)
    SetLabels = Unary(games.SetLabelsRequest, games.SetLabelsResponse)
    Relay = Unary(games.RelayRequest, games.RelayResponse)
    CreateTicket = Unary(games.CreateTicketRequest, games.CreateTicketResponse)
    CheckIn = Unary(games.CheckInRequest, games.CheckInResponse)
    Overrule = Unary(games.OverruleRequest, games.OverruleResponse)
    ListRefusals = Unary(games.ListRefusalsRequest, games.ListRefusalsResponse)
    Watch = Streaming(watch, games.WatchRequest)
    WatchGames = Streaming(watch_games, games.WatchGamesRequest)
    ExportGames = Streaming(export_games, games.ExportGamesRequest)
    ImportPgn = Streaming(import_pgn, None)
    """Takes a function that gives the requests, since a retry needs them again."""
