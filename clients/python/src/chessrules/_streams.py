"""The feed, exports and uploads, each resumed where it broke off."""

from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from copy import copy

from ._call import Call
from ._errors import ChessError
from ._rpcs import rpc_of
from ._runtime import Reply, Request
from .v1.game_service_pb2 import (
    EVENT_KIND_BOOKMARK,
    ExportGamesRequest,
    ExportGamesResponse,
    ImportPgnRequest,
    ImportPgnResponse,
    WatchGamesRequest,
    WatchGamesResponse,
)
from .v1.rules_service_pb2 import StreamPgnRequest, StreamPgnResponse

BOOKMARK_SECONDS = 5
# Exports and uploads have no heartbeat, so they get this many attempts' time for each message.
BULK_PATIENCE = 6


def watch_games(call: Call, request: WatchGamesRequest) -> AsyncGenerator[WatchGamesResponse, None]:
    request = copy(request)
    has_begun = False

    async def attempt() -> AsyncGenerator[WatchGamesResponse, None]:
        nonlocal has_begun
        is_resuming = has_begun
        with await call.open(rpc_of(WatchGamesRequest), request) as stream:
            while (event := await stream.expect(BOOKMARK_SECONDS + call.attempt_timeout)) is not None:
                is_repeat = is_resuming and event.kind == EVENT_KIND_BOOKMARK and event.cursor == request.after_cursor
                is_resuming = False
                has_begun = True
                request.after_cursor = event.cursor
                request.from_start = False
                if not request.until_current:
                    call.is_endless = True
                    call.note_progress()
                if not is_repeat:
                    yield event

    return call.resume(attempt)


def export_games(call: Call, request: ExportGamesRequest) -> AsyncGenerator[ExportGamesResponse, None]:
    request = copy(request)

    async def attempt() -> AsyncGenerator[ExportGamesResponse, None]:
        with await call.open(rpc_of(ExportGamesRequest), request) as stream:
            while (page := await stream.expect(BULK_PATIENCE * call.attempt_timeout)) is not None:
                token = request.filter.page_token = page.next_page_token
                yield page
                # A failure after the last page must not start the export again.
                if not token:
                    return

    return call.resume(attempt)


def upload(
    call: Call, kind: type[Request], requests: Callable[[], Iterable[Request]], keep_new: Callable[[Reply], bool]
) -> AsyncGenerator[Reply, None]:
    """Sends the file from its start at each attempt. `keep_new` cuts a reply to its news, and says if there is any."""
    if not callable(requests):
        raise TypeError("pass a function that gives the requests, since a retry needs them again")
    faults: list[Exception] = []

    def guarded() -> Iterator[Request]:
        # gRPC would report the file's own error as a broken call.
        try:
            for request in requests():
                if not isinstance(request, kind):
                    raise TypeError(f"expected {kind.__name__}, not {type(request).__name__}")
                yield request
        except Exception as error:
            faults.append(error)
            raise

    async def attempt() -> AsyncGenerator[Reply, None]:
        try:
            with await call.open(rpc_of(kind), guarded()) as stream:
                while (reply := await stream.expect(BULK_PATIENCE * call.attempt_timeout)) is not None:
                    if keep_new(reply):
                        yield reply
        except ChessError:
            if not faults:
                raise
        if faults:
            raise faults[0]

    return call.resume(attempt)


def stream_pgn(
    call: Call, requests: Callable[[], Iterable[StreamPgnRequest]]
) -> AsyncGenerator[StreamPgnResponse, None]:
    last_index = -1

    def keep_new(reply: StreamPgnResponse) -> bool:
        nonlocal last_index
        is_new = reply.game.index > last_index
        last_index = max(last_index, reply.game.index)
        return is_new

    return upload(call, StreamPgnRequest, requests, keep_new)


def import_pgn(
    call: Call, requests: Callable[[], Iterable[ImportPgnRequest]]
) -> AsyncGenerator[ImportPgnResponse, None]:
    last_index = -1

    def keep_new(reply: ImportPgnResponse) -> bool:
        nonlocal last_index
        del reply.games[: sum(game.index <= last_index for game in reply.games)]
        if reply.games:
            last_index = reply.games[-1].index
        return bool(reply.games)

    return upload(call, ImportPgnRequest, requests, keep_new)
