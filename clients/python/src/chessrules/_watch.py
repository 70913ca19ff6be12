"""A game's revisions with their moves, through takebacks, relays and restores."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import partial

from ._call import Call
from ._errors import Refused
from ._moves import View, line_after, view_of
from ._revisions import Revisions
from ._standing import Standing, is_same_revision
from .v1.game_service_pb2 import Game, WatchRequest

POLL_SECONDS = 1.0


class Watch:
    def __init__(self, call: Call, standing: Standing, view: View, on_restore: Callable[[], None]) -> None:
        self._call = call
        self._standing = standing
        self._view = view
        self._on_restore = on_restore
        self._ahead = view
        """The last that was read with all its moves, which serves every revision up to it."""

    async def views(self, after: int, past_end: bool) -> AsyncGenerator[View, None]:
        """Gives each view after the one that it began with, but for revisions up to `after`."""
        while True:
            last = self._view.state
            request = WatchRequest(game_id=self._standing.game_id, after_revision=last.revision)
            revisions = Revisions(self._call, request, self._standing, last if last.revision else None)
            try:
                async with aclosing(revisions.read()) as responses:
                    async for response in responses:
                        self._view = await self._advance(response.game)
                        if response.game.revision > after:
                            yield self._view
            except Refused as error:
                if error.reason != "REVISION_MISMATCH":
                    raise
                self._view = self._ahead = await self._read(include_positions=True)
                after = 0
                self._on_restore()
                yield self._view
                continue
            if not past_end:
                return
            # The server closes the stream of a finished game, so a later change is found only by asking.
            while is_same_revision((await self._read(include_positions=False)).state, self._view.state):
                await self._call.session.runtime.sleep(POLL_SECONDS)

    async def _read(self, include_positions: bool) -> View:
        return view_of(await self._call.repeat(partial(self._standing.read, self._call, include_positions)))

    async def _advance(self, state: Game) -> View:
        line = line_after(self._view, state)
        if line.plies == state.ply:
            return View(state, line)
        if self._ahead.state.revision < state.revision:
            self._ahead = await self._read(include_positions=True)
        # Moves that were withdrawn before they could be read are gone. The list then stays short, and is never wrong.
        return View(state, self._ahead.line.up_to(state) or line)
