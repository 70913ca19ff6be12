"""`AsyncClient`, whose methods `Client` shares."""

import io
import uuid
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from copy import copy
from functools import partial
from os import PathLike
from typing import Self, Unpack

from . import _listing as listing
from . import _streams as streams
from ._asyncio import AsyncioRuntime
from ._call import Call
from ._game import AsyncGameHandle, to_move
from ._moves import view_of, view_without_moves
from ._rpcs import call_unary
from ._runtime import Runtime
from ._server_time import to_duration
from ._services import Awaiting, GameService, RulesService
from ._session import Options, Session
from ._standing import Standing
from ._time_control import read_time_control
from .v1 import game_service_pb2 as pb
from .v1.rules_service_pb2 import ValidateMoveRequest, ValidateMoveResponse
from .v1.types_pb2 import (
    COLOR_BLACK,
    COLOR_UNSPECIFIED,
    COLOR_WHITE,
    RULESET_UNSPECIFIED,
    Color,
    Move,
    Ruleset,
    TimeControl,
)

DEFAULT_ADDRESS = "127.0.0.1:50051"
SEATS = {"white": COLOR_WHITE, "black": COLOR_BLACK}
CHUNK_BYTES = 256 * 1024

Labels = Mapping[str, str] | None
AnyLabels = Iterable[pb.Label] | None


class AsyncClient:
    """Calls the first of its addresses that answers. It belongs to one event loop."""

    _make_runtime: type[Runtime] = AsyncioRuntime

    def __init__(self, address: str | Sequence[str] = DEFAULT_ADDRESS, **options: Unpack[Options]) -> None:
        self._session = Session(self._make_runtime(), address, options)
        self.rules = RulesService(self._session, Awaiting)
        self.games = GameService(self._session, Awaiting)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends every call, stream and background job."""
        await self._session.close()

    async def validate(
        self,
        move: str | Move,
        *,
        fen: str = "",
        history: Iterable[str] = (),
        ruleset: Ruleset.ValueType = RULESET_UNSPECIFIED,
    ) -> ValidateMoveResponse:
        """Judges a move. An illegal one is an answer, and not an error."""
        request = ValidateMoveRequest(move=to_move(move), fen=fen, history=to_history(history), ruleset=ruleset)
        reply: ValidateMoveResponse = await call_unary(Call(self._session), request)
        return reply

    async def start(
        self,
        *,
        clock: str | TimeControl | None = None,
        first_move_time: float | None = None,
        max_lag: float | None = None,
        leave_time: float | None = None,
        player: Color.ValueType = COLOR_UNSPECIFIED,
        game_id: str = "",
        ruleset: Ruleset.ValueType = RULESET_UNSPECIFIED,
        fen: str = "",
        history: Iterable[str] = (),
        chess960_number: int | None = None,
        labels: Labels = None,
        clock_paused: bool = False,
        pgn: str = "",
        end_when_dead: bool = False,
    ) -> AsyncGameHandle:
        """Starts one game. `clock` is like "5+3", times are in seconds, and the rest is as in `StartRequest`."""
        check_player(player)
        request = pb.StartRequest(
            game_id=game_id or str(uuid.uuid4()),
            ruleset=ruleset,
            fen=fen,
            history=to_history(history),
            chess960_number=chess960_number,
            labels=labels,
            time_control=read_time_control(clock) if isinstance(clock, str) else copy(clock),
            clock_paused=clock_paused,
            pgn=pgn,
            end_when_dead=end_when_dead,
        )
        for name, seconds in {"first_move_time": first_move_time, "max_lag": max_lag, "leave_time": leave_time}.items():
            if seconds is not None and clock is None:
                raise ValueError(f"`{name}` needs a `clock`")
            if seconds is not None:
                getattr(request.time_control, name).CopyFrom(to_duration(seconds))

        call = Call(self._session)
        server_time = self._session.server_time
        reply: pb.StartResponse = await call_unary(call, request)
        standing = Standing(server_time, request.game_id, player)
        if reply.replayed or reply.game.ply > 0:
            view = view_of(await call.repeat(partial(standing.read, call, True)))
        else:
            server_time.note(reply.game.update_time, call.sent_at)
            standing.note(reply.game, server_time.now())
            view = view_without_moves(reply.game)
        return AsyncGameHandle(self._session, standing, view, tuple(reply.warnings))

    async def game(self, game_id: str, *, player: Color.ValueType = COLOR_UNSPECIFIED) -> AsyncGameHandle:
        """Opens a game that exists. With a player's ticket, `player` is its seat."""
        check_player(player)
        call = Call(self._session)
        standing = Standing(self._session.server_time, game_id)
        status = await call.repeat(partial(standing.read, call, True))
        standing.player = player or SEATS.get(self._session.credentials.claims.get("seat", ""), COLOR_UNSPECIFIED)
        return AsyncGameHandle(self._session, standing, view_of(status))

    def list_games(self, request: pb.ListGamesRequest | None = None) -> AsyncGenerator[pb.Game, None]:
        """Gives the games of every page."""
        return listing.list_games(Call(self._session), request or pb.ListGamesRequest())

    def feed(
        self,
        *,
        after_cursor: str | None = None,
        from_start: bool = False,
        until_current: bool = False,
        kinds: Iterable[pb.EventKind.ValueType] = (),
        labels: Labels = None,
        any_labels: AnyLabels = None,
        brief: bool = False,
    ) -> AsyncGenerator[pb.WatchGamesResponse, None]:
        """Gives each event once, bookmarks too. `from_start` counts only while there is no `after_cursor`."""
        request = pb.WatchGamesRequest(
            after_cursor=after_cursor or "",
            from_start=from_start and not after_cursor,
            until_current=until_current,
            kinds=kinds,
            labels=labels,
            any_labels=any_labels,
            brief=brief,
        )
        return streams.watch_games(Call(self._session), request)

    def follow(
        self,
        *,
        state: pb.GameState.ValueType = pb.GAME_STATE_UNSPECIFIED,
        ruleset: Ruleset.ValueType = RULESET_UNSPECIFIED,
        labels: Labels = None,
        any_labels: AnyLabels = None,
        brief: bool = False,
    ) -> AsyncGenerator[listing.Listing, None]:
        """Lists these games, and gives them again after each event. It lists afresh if its cursor is lost."""
        wanted = pb.ListGamesRequest(state=state, ruleset=ruleset, labels=labels, any_labels=any_labels, brief=brief)
        return listing.follow(self._session, wanted)

    async def import_pgn(
        self, file: PathLike[str] | bytes, *, labels: Labels = None, encoding: str = ""
    ) -> AsyncGenerator[pb.ImportedGame, None]:
        """Stores the games of a file, given as a `Path` or as its bytes, and tells what became of each."""
        if not isinstance(file, PathLike | bytes):
            raise TypeError("give the file as a pathlib.Path, or as its bytes")
        if isinstance(file, PathLike):
            # A file that cannot be read is reported before anything is sent.
            open(file, "rb").close()

        def requests() -> Iterator[pb.ImportPgnRequest]:
            with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as source:
                yield pb.ImportPgnRequest(data=source.read(CHUNK_BYTES), labels=labels, encoding=encoding)
                while data := source.read(CHUNK_BYTES):
                    yield pb.ImportPgnRequest(data=data)

        async with aclosing(streams.import_pgn(Call(self._session), requests)) as replies:
            async for reply in replies:
                for game in reply.games:
                    yield game


def to_history(history: Iterable[str]) -> Iterable[str]:
    """A string would be taken for a list of its letters."""
    return history.split() if isinstance(history, str) else history


def check_player(player: object) -> None:
    if player not in (COLOR_UNSPECIFIED, COLOR_WHITE, COLOR_BLACK):
        raise ValueError("`player` is chessrules.WHITE or chessrules.BLACK")
