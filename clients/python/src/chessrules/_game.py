"""One game, as its caller has seen it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from ._call import Call
from ._moves import Line, View, is_same_position, view_of, view_without_moves
from ._presence import keep_checking_in, needs_check_ins
from ._revisions import confirm
from ._rpcs import call_unary, rpc_of
from ._server_time import to_duration
from ._session import Session
from ._standing import Standing, TimeLeft
from ._watch import Watch
from .v1 import game_service_pb2 as pb
from .v1.game_service_pb2 import EndReason, Game, OfferKind
from .v1.types_pb2 import (
    CLOCK_ACTION_ADD,
    CLOCK_ACTION_BERSERK,
    COLOR_BLACK,
    COLOR_UNSPECIFIED,
    COLOR_WHITE,
    GAME_RESULT_UNSPECIFIED,
    ClockAction,
    Color,
    GameResult,
    Move,
    PlayedMove,
)

OPPONENTS = {COLOR_WHITE: COLOR_BLACK, COLOR_BLACK: COLOR_WHITE, COLOR_UNSPECIFIED: COLOR_UNSPECIFIED}
# These are meant whatever the opponent has played meanwhile.
UNCONDITIONAL_ENDS = {pb.END_REASON_RESIGNATION, pb.END_REASON_ABORT, pb.END_REASON_STOP, pb.END_REASON_FORFEIT}


def to_move(move: str | Move) -> Move:
    return Move(text=move) if isinstance(move, str) else move


class AsyncGameHandle:
    """Each change is made for `seen`, by default `state`, and is REVISION_MISMATCH if the position has moved on."""

    def __init__(self, session: Session, standing: Standing, view: View, warnings: tuple[str, ...] = ()) -> None:
        self.id = standing.game_id
        self.player = standing.player
        self.warnings = warnings
        """What was skipped or assumed in the PGN that started the game."""
        self.restores = 0
        """How often a watch has found the store restored, and gone on from the game as it then was."""
        self._session = session
        self._standing = standing
        self._view = view
        self._is_open = True
        if needs_check_ins(standing):
            session.spawn(lambda: keep_checking_in(session, standing, lambda: self._is_open))

    @property
    def state(self) -> Game:
        """The revision that the caller was last given. Nothing in the background changes it."""
        return self._view.state

    @property
    def moves(self) -> tuple[PlayedMove, ...]:
        """The moves that stand in `state`, each with the `fen` after it."""
        return self._view.line.moves()

    @property
    def my_turn(self) -> bool:
        """Whether the player can move in `state`, and no later revision is known."""
        latest = self._standing.state
        can_move = not latest.HasField("outcome") and not latest.clock.paused
        return can_move and self.player == latest.board.turn and self.state.revision == latest.revision

    @property
    def opponent_has_left(self) -> bool:
        """Whether the player could end the game with END_REASON_DESERTION, when the server was last heard."""
        return self._standing.opponent_has_left

    def clocks(self) -> TimeLeft | None:
        """The time left, counted down from what was last heard, with no call. An open watch keeps it right."""
        return self._standing.time_left()

    async def time_left(self) -> TimeLeft | None:
        """Asks the server for the time left, and leaves `state` alone. An untimed game has None."""
        call = Call(self._session)
        await call.repeat(partial(self._standing.read, call))
        return self.clocks()

    async def refresh(self) -> pb.StatusReply:
        """Reads the game as it is now, and makes that `state`."""
        call = Call(self._session)
        status = await call.repeat(partial(self._standing.read, call, True))
        self._view = view_of(status)
        return status

    async def watch(self, *, after: int | None = None, past_end: bool = False) -> AsyncGenerator[Game, None]:
        """Gives `state` and each later revision, or else those after the revision `after`, until the game ends.

        With `past_end` it goes on, for a result that is overruled or that a relay takes back.
        """
        if after is not None and after < 0:
            raise ValueError("`after` is a revision, or 0 for all")
        start = self._view
        if after is None:
            yield start.state
        elif after < start.state.revision:
            # The moves of an earlier revision are known only by going through the game from its start.
            start = view_without_moves(Game())
        watch = Watch(Call(self._session, is_endless=True), self._standing, start, self._count_restore)
        async with aclosing(watch.views(after or 0, past_end)) as views:
            async for view in views:
                self._view = view
                yield view.state

    async def move(
        self, move: str | Move, *, seen: Game | None = None, offer_draw: bool = False, claim_draw: bool = False
    ) -> pb.MoveResponse:
        """Plays the move exactly once."""
        seen = seen or self._view.state
        request = pb.MoveRequest(
            move=to_move(move), player=self.player or seen.board.turn, offer_draw=offer_draw, claim_draw=claim_draw
        )
        if self.player and seen.time_control.HasField("max_lag"):
            request.lag.CopyFrom(to_duration(self._session.server_time.lag))
        reply: pb.MoveResponse = await self._change(request, seen)
        return reply

    async def offer(
        self, kind: OfferKind.ValueType, *, player: Color.ValueType = COLOR_UNSPECIFIED, seen: Game | None = None
    ) -> pb.OfferResponse:
        """Offers a draw, or asks for a takeback."""
        reply: pb.OfferResponse = await self._change(pb.OfferRequest(kind=kind, player=player or self.player), seen)
        return reply

    async def answer(
        self, kind: OfferKind.ValueType, accept: bool, *, seen: Game | None = None
    ) -> pb.AnswerOfferResponse:
        """Accepts or declines the opponent's offer."""
        seen = seen or self.state
        offerer = seen.draw_offer if kind == pb.OFFER_KIND_DRAW else seen.takeback_offer
        player = self.player or OPPONENTS[offerer] or seen.board.turn
        request = pb.AnswerOfferRequest(kind=kind, accept=accept, player=player)
        reply: pb.AnswerOfferResponse = await self._change(request, seen)
        return reply

    async def take_back(self, plies: int = 1, *, seen: Game | None = None) -> pb.TakeBackResponse:
        """Undoes moves with no offer."""
        reply: pb.TakeBackResponse = await self._change(pb.TakeBackRequest(plies=plies), seen)
        return reply

    async def adjust_clock(
        self,
        action: ClockAction.ValueType,
        *,
        player: Color.ValueType = COLOR_UNSPECIFIED,
        seconds: float | None = None,
        seen: Game | None = None,
    ) -> pb.AdjustClockResponse:
        """Adds time, pauses, resumes or goes berserk."""
        if action in (CLOCK_ACTION_ADD, CLOCK_ACTION_BERSERK):
            player = player or self.player
        time = None if seconds is None else to_duration(seconds)
        request = pb.AdjustClockRequest(action=action, player=player, time=time)
        reply: pb.AdjustClockResponse = await self._change(request, seen)
        return reply

    async def end(
        self,
        reason: EndReason.ValueType = pb.END_REASON_STOP,
        *,
        player: Color.ValueType = COLOR_UNSPECIFIED,
        result: GameResult.ValueType = GAME_RESULT_UNSPECIFIED,
        seen: Game | None = None,
    ) -> pb.EndResponse:
        """Ends the game. Unless `seen` is given, a resignation, forfeit, abort or stop holds in any position."""
        turn = (seen or self.state).board.turn
        usual_players = {
            pb.END_REASON_RESIGNATION: self.player,
            pb.END_REASON_DRAW_CLAIM: self.player or turn,
            pb.END_REASON_TIMEOUT: turn,
            pb.END_REASON_DESERTION: OPPONENTS[self.player],
        }
        request = pb.EndRequest(reason=reason, player=player or usual_players.get(reason, player), result=result)
        is_conditional = seen is not None or reason not in UNCONDITIONAL_ENDS
        reply: pb.EndResponse = await self._change(request, seen, is_conditional)
        return reply

    async def resign(self, *, player: Color.ValueType = COLOR_UNSPECIFIED) -> pb.EndResponse:
        return await self.end(pb.END_REASON_RESIGNATION, player=player)

    async def overrule(self, result: GameResult.ValueType, *, seen: Game | None = None) -> pb.OverruleResponse:
        """Corrects the result of a finished game."""
        reply: pb.OverruleResponse = await self._change(pb.OverruleRequest(result=result), seen)
        return reply

    async def pgn(self) -> str:
        reply: pb.ExportPgnResponse = await call_unary(Call(self._session), pb.ExportPgnRequest(game_id=self.id))
        return reply.pgn

    def close(self) -> None:
        """Stops checking in. So does the game's end, or closing the client."""
        self._is_open = False

    def _count_restore(self) -> None:
        self.restores += 1

    async def _change(self, request: Any, seen: Game | None, is_conditional: bool = True) -> Any:
        seen = seen or self._view.state
        if seen.game_id != self.id:
            raise ValueError("`seen` is a revision of another game")
        request.game_id = self.id
        request.expected_revision = seen.revision if is_conditional else 0
        call = Call(self._session)
        rpc = rpc_of(type(request))

        async def attempt() -> Any:
            # After a restore, the revision's number may have come to mean another position.
            if is_conditional and (call.may_have_applied or not self._standing.vouches_for(seen)):
                await confirm(call, seen)
            return await call.send(rpc, request)

        reply = await call.repeat(attempt)
        state: Game = reply.game
        self._standing.note(state, self._session.server_time.now())
        if state.revision > self._view.state.revision:
            line = self._line_after_own(reply, seen)
            if line is not None:
                self._view = View(state, line)
            elif state.HasField("outcome"):
                await self.refresh()
        return reply

    def _line_after_own(self, reply: Any, seen: Game) -> Line | None:
        """Gives None if someone else has changed the position too. The caller has yet to see that, in a watch."""
        state: Game = reply.game
        shown, line = self._view
        if not is_same_position(seen, shown):
            return None
        if isinstance(reply, pb.MoveResponse):
            is_last = state.ply == line.plies + 1 and (not reply.replayed or state.last_move.uci == reply.played.uci)
            return line.with_last_move(state) if is_last else None
        # A replay shows the game as it is now, so only an immediate takeback is sure to be the caller's own.
        is_own_takeback = not reply.replayed or state.revision == seen.revision + 1
        return line.up_to(state) if state.ply == seen.ply or is_own_takeback else None
