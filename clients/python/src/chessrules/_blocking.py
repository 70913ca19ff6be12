"""`Client` and its games: the asyncio ones' own methods, on the runtime that blocks."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Sequence
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack

from ._client import DEFAULT_ADDRESS, AsyncClient
from ._game import AsyncGameHandle
from ._services import Blocking, GameService, RulesService
from ._session import Options
from ._threads import ThreadRuntime, iterate, run
from .v1.game_service_pb2 import Game
from .v1.types_pb2 import Color, PlayedMove

P = ParamSpec("P")
Result = TypeVar("Result")


def adapt(method: Callable[..., Any], finish: Callable[[Any], Any]) -> Callable[..., Any]:
    @wraps(method)
    def adapted(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return finish(method(self._inner, *args, **kwargs))

    return adapted


def blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Any, P], Result]:
    return adapt(method, run)


def iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[Result, None]],
) -> Callable[Concatenate[Any, P], Generator[Result, None, None]]:
    return adapt(method, iterate)


def opening(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, AsyncGameHandle]],
) -> Callable[Concatenate[Any, P], "GameHandle"]:
    return adapt(method, lambda opened: GameHandle(run(opened)))


def plain(method: Callable[Concatenate[Any, P], Result]) -> Callable[Concatenate[Any, P], Result]:
    return adapt(method, lambda result: result)


class Attribute(Generic[Result]):
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, outer: Any, owner: type) -> Result:
        # `help` and the like read it from the class.
        value: Result = getattr(outer._inner, self._name) if outer else self  # type: ignore[assignment]
        return value


class GameHandle:
    """One game, as its caller has seen it. `AsyncGameHandle` describes each part."""

    def __init__(self, inner: AsyncGameHandle) -> None:
        self._inner = inner

    id = Attribute[str]()
    player = Attribute[Color.ValueType]()
    warnings = Attribute[tuple[str, ...]]()
    restores = Attribute[int]()
    state = Attribute[Game]()
    moves = Attribute[tuple[PlayedMove, ...]]()
    my_turn = Attribute[bool]()
    opponent_has_left = Attribute[bool]()
    clocks = plain(AsyncGameHandle.clocks)
    time_left = blocking(AsyncGameHandle.time_left)
    refresh = blocking(AsyncGameHandle.refresh)
    watch = iterating(AsyncGameHandle.watch)
    move = blocking(AsyncGameHandle.move)
    offer = blocking(AsyncGameHandle.offer)
    answer = blocking(AsyncGameHandle.answer)
    take_back = blocking(AsyncGameHandle.take_back)
    adjust_clock = blocking(AsyncGameHandle.adjust_clock)
    end = blocking(AsyncGameHandle.end)
    resign = blocking(AsyncGameHandle.resign)
    overrule = blocking(AsyncGameHandle.overrule)
    pgn = blocking(AsyncGameHandle.pgn)
    close = plain(AsyncGameHandle.close)


class ThreadClient(AsyncClient):
    _make_runtime = ThreadRuntime


class Client:
    """Calls the first of its addresses that answers. Threads may share it."""

    def __init__(self, address: str | Sequence[str] = DEFAULT_ADDRESS, **options: Unpack[Options]) -> None:
        self._inner = ThreadClient(address, **options)
        self.rules = RulesService(self._inner._session, Blocking)
        self.games = GameService(self._inner._session, Blocking)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = blocking(AsyncClient.close)
    validate = blocking(AsyncClient.validate)
    start = opening(AsyncClient.start)
    game = opening(AsyncClient.game)
    list_games = iterating(AsyncClient.list_games)
    feed = iterating(AsyncClient.feed)
    follow = iterating(AsyncClient.follow)
    import_pgn = iterating(AsyncClient.import_pgn)
