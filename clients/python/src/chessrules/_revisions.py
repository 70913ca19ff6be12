"""`Watch`, with no gap and no repeat.

Each stream begins one revision early. That message shows at once that the stream is alive, and that the store still
has the revision as we saw it. So to open a new stream also stands in for the heartbeat that `Watch` lacks.
"""

import random
from collections.abc import AsyncGenerator
from copy import copy

from ._call import Call
from ._errors import lost_revision
from ._rpcs import rpc_of
from ._runtime import Silence
from ._server_time import to_seconds
from ._standing import Standing, is_same_revision
from ._stream import Stream
from .v1.game_service_pb2 import Game, WatchRequest, WatchResponse

PLAYER_SILENCE_SECONDS = 2.0
# Anyone else waits for this many attempts' time.
SPECTATOR_PATIENCE = 3
# By then a flag has fallen, unless an outage has put the deadline off.
FLAG_SECONDS = 3.0


async def read_anchor(call: Call, stream: Stream[WatchResponse], revision: int, seen: Game | None) -> Game:
    first = await stream.expect(call.time_for_attempt())
    if first is None or (seen is not None and not is_same_revision(first.game, seen)):
        raise lost_revision(revision)
    return first.game


async def confirm(call: Call, seen: Game) -> None:
    """Makes one attempt to learn that the server has this very revision. It is REVISION_MISMATCH if not."""
    request = WatchRequest(game_id=seen.game_id, after_revision=seen.revision - 1, until_current=True, brief=True)
    with await call.open(rpc_of(WatchRequest), request) as stream:
        await read_anchor(call, stream, seen.revision, seen)


class Revisions:
    def __init__(self, call: Call, request: WatchRequest, standing: Standing, last: Game | None = None) -> None:
        self._call = call
        self._request = copy(request)
        self._standing = standing
        self._last = last
        self._revision = request.after_revision

    def read(self) -> AsyncGenerator[WatchResponse, None]:
        return self._call.resume(self._attempt)

    async def _attempt(self) -> AsyncGenerator[WatchResponse, None]:
        call = self._call
        if call.failures and self._revision and (await self._standing.read(call)).game.revision < self._revision:
            raise lost_revision(self._revision)
        while True:
            self._request.after_revision = self._revision - 1 if self._revision > 0 else self._revision
            try:
                with await call.open(rpc_of(WatchRequest), self._request) as stream:
                    if self._revision:
                        self._last = await read_anchor(call, stream, self._revision, self._last)
                        self._note_life()
                    while (response := await self._next(stream)) is not None:
                        if isinstance(response, Silence):
                            break
                        self._last = response.game
                        self._revision = response.game.revision
                        self._standing.note(response.game, to_seconds(response.server_time))
                        self._note_life()
                        yield response
                    else:
                        return
            except Silence:
                # A delayed spectator may rightly get nothing at first, so this is no failure.
                continue

    def _note_life(self) -> None:
        self._call.note_progress()
        self._call.is_endless |= not self._request.until_current

    async def _next(self, stream: Stream[WatchResponse]) -> WatchResponse | Silence | None:
        """Gives `Silence` if the stream is to be replaced, and raises it if the connection is too."""
        standing = self._standing
        standing.listeners.add(self)
        try:
            while True:
                try:
                    return await stream.read(self._longest_silence())
                except Silence as silence:
                    if self._last is None:
                        raise
                    # Spectators share a tight limit on calls, so they ask only when their clocks are in doubt.
                    if not standing.player and self._until_deadline() != 0:
                        return silence
                    if not is_same_revision((await standing.read(self._call)).game, self._last):
                        return silence
        finally:
            standing.listeners.discard(self)

    def _until_deadline(self) -> float | None:
        left = self._standing.time_left() if self._call.session.server_time.offset is not None else None
        return left.until_deadline if left else None

    def _longest_silence(self) -> float:
        if self._standing.player:
            return PLAYER_SILENCE_SECONDS
        longest = SPECTATOR_PATIENCE * self._call.session.attempt_timeout * random.uniform(0.8, 1)
        until_deadline = self._until_deadline()
        return longest if until_deadline is None else min(longest, until_deadline + FLAG_SECONDS)
