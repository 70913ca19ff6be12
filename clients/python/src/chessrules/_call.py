"""One call or stream, through all its attempts: deadlines, back-off, the next address and a new ticket."""

import random
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing
from typing import TypeVar

import grpc

from ._connections import Connection
from ._errors import ChessError, Closed, Refused, Unavailable, from_grpc
from ._runtime import Metadata, Reply, Request, Rpc, Silence
from ._session import Session
from ._stream import Stream

T = TypeVar("T")

FIRST_PAUSE = 0.05
LONGEST_PAUSE = 1.0
SHORTEST_ATTEMPT = 0.1
MOST_DOUBLINGS = 3
# After these the server has certainly changed nothing.
WITHOUT_EFFECT = {"OVERLOADED", "NO_TICKET", "TICKET_EXPIRED", "BAD_TOKEN"}


class Call:
    def __init__(
        self, session: Session, timeout: float | None = None, *, is_endless: bool = False, is_traced: bool = True
    ) -> None:
        self.session = session
        self.metadata = session.metadata(is_traced)
        self.is_endless = is_endless
        """Whether it reports a missed deadline and goes on, instead of giving up."""
        self.may_have_applied = False
        self.failures = 0
        self.sent_at = 0.0
        """When the last unary attempt left, by `time.monotonic()`."""
        self._timeout = session.timeout if timeout is None else timeout
        self._deadline: float | None = None
        self._doublings = 0
        self._secret: str | None = None
        self._refusal: Refused | None = None
        """The server's word on `_secret`, until that has been replaced."""
        self._had_bad_token = False

    @property
    def attempt_timeout(self) -> float:
        return self.session.attempt_timeout * (1 << self._doublings)

    async def repeat(self, attempt: Callable[[], Awaitable[T]], is_safe: bool = True) -> T:
        """A call that is not safe to repeat is only tried again if it has certainly had no effect."""
        self._deadline = time.monotonic() + self._timeout
        while True:
            try:
                result = await attempt()
            except ChessError as error:
                if not is_safe and error.reason not in WITHOUT_EFFECT:
                    raise
                await self._recover(error)
            else:
                self.note_progress()
                return result

    async def resume(self, attempt: Callable[[], AsyncGenerator[T, None]]) -> AsyncGenerator[T, None]:
        """Each attempt must go on where the last one stopped. The deadline counts from a failure."""
        while True:
            try:
                async with aclosing(attempt()) as items:
                    async for item in items:
                        self.note_progress()
                        yield item
                return
            except ChessError as error:
                await self._recover(error)

    def note_progress(self) -> None:
        self.failures = self._doublings = 0
        self._deadline = None
        self._had_bad_token = False

    async def send(self, rpc: Rpc[Request, Reply], request: Request) -> Reply:
        """Makes one attempt."""
        session = self.session
        metadata = await self._authorize() if session.credentials.source else self._with_secret()
        connection = session.connections.acquire()
        self.sent_at = time.monotonic()
        try:
            call = connection.stub(rpc)(request, timeout=self.time_for_attempt(), metadata=metadata)
            reply: Reply = await session.runtime.finish(call)
            return reply
        except grpc.RpcError as error:
            failure = from_grpc(error, connection.target)
            self._judge(connection, failure)
            raise failure from None
        except ValueError:
            # This is how gRPC refuses a channel that another thread has just closed.
            self._raise_if_closed()
            raise
        finally:
            session.connections.release(connection)

    async def open(self, rpc: Rpc[Request, Reply], request: Request | Iterator[Request]) -> Stream[Reply]:
        """Makes one attempt at a stream, which must be used in a `with`."""
        session = self.session
        metadata = await self._authorize() if session.credentials.source else self._with_secret()
        connection = session.connections.acquire()
        try:
            reader = session.runtime.reader(connection.stub(rpc)(request, metadata=metadata))
        except Exception:
            session.connections.release(connection)
            self._raise_if_closed()
            raise

        def on_close(error: BaseException | None) -> None:
            if isinstance(error, ChessError):
                self._judge(connection, error)
            elif isinstance(error, Silence):
                session.connections.move_on(connection)
            session.connections.release(connection)

        return Stream(reader, connection.target, on_close)

    def time_for_attempt(self) -> float:
        if self._deadline is None or self.is_endless:
            return self.attempt_timeout
        return min(self.attempt_timeout, max(self._deadline - time.monotonic(), SHORTEST_ATTEMPT))

    def _raise_if_closed(self) -> None:
        if self.session.connections.is_closed:
            raise Closed from None

    def _with_secret(self) -> Metadata:
        self._secret = self.session.credentials.secret
        return (*self.metadata, ("authorization", f"Bearer {self._secret}")) if self._secret else self.metadata

    async def _authorize(self) -> Metadata:
        credentials = self.session.credentials
        if credentials.secret is None or self._refusal:
            await self.session.renew_ticket(self._secret, self.time_for_attempt())
        if self._refusal and credentials.secret == self._secret:
            raise self._refusal
        self._refusal = None
        return self._with_secret()

    def _judge(self, connection: Connection, error: ChessError) -> None:
        # A move that the store has failed keeps its time of arrival only on the same server.
        is_worth_staying = error.reason == "STORE_UNAVAILABLE" and self.failures == 0
        has_no_choice = error.reason == "OVERLOADED" and len(self.session.connections.addresses) == 1
        if isinstance(error, Unavailable) and not is_worth_staying and not has_no_choice:
            self.session.connections.move_on(connection)

    def _wants_new_ticket(self, error: Refused) -> bool:
        # Our own `_refusal` comes back if the callback gave the same ticket again.
        if self.session.credentials.source is None or error is self._refusal:
            return False
        return error.reason == "TICKET_EXPIRED" or (error.reason == "BAD_TOKEN" and not self._had_bad_token)

    async def _recover(self, error: ChessError) -> None:
        """Waits for the next attempt, or raises the error if there is to be none."""
        session = self.session
        self._raise_if_closed()
        if isinstance(error, Refused) and self._wants_new_ticket(error):
            self._refusal = error
            self._had_bad_token |= error.reason == "BAD_TOKEN"
        elif not isinstance(error, Unavailable):
            raise error
        self.may_have_applied |= error.reason not in WITHOUT_EFFECT
        if error.reason == "DEADLINE_EXCEEDED":
            self._doublings = min(self._doublings + 1, MOST_DOUBLINGS)
        rounds = self.failures // len(session.connections.addresses)
        self.failures += 1
        if error is self._refusal and self.failures == 1:
            return

        # The chance part keeps a crowd from coming back all at once.
        pause = min(FIRST_PAUSE * 2 ** min(rounds, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)
        now = time.monotonic()
        self._deadline = self._deadline or now + self._timeout
        if now + pause + SHORTEST_ATTEMPT > self._deadline:
            if not self.is_endless:
                raise Unavailable(error.reason, error.message, error.code) from error.__cause__
            self._deadline = None
            session.on_error(error)
        session.on_retry(error)
        await session.runtime.sleep(pause)
