"""All that differs between `Client` and `AsyncClient`: how to wait.

The library's logic is written once, as coroutines that await only a `Runtime`. The one for asyncio suspends them. The
one for threads blocks instead, so that they run to their end in a single step, with no event loop.
"""

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import grpc
from google.protobuf.message import Message

from ._addresses import Address

Request = TypeVar("Request", bound=Message)
Reply = TypeVar("Reply", bound=Message)
Metadata = tuple[tuple[str, str], ...]
Job = Coroutine[Any, Any, None]
TicketSource = Callable[[], str | Awaitable[str]]

CHANNEL_OPTIONS = [
    # Otherwise a new channel would share the dead connection that it is meant to replace.
    ("grpc.use_local_subchannel_pool", 1),
    # The library does the retrying.
    ("grpc.enable_retries", 0),
]


@dataclass(frozen=True)
class Rpc(Generic[Request, Reply]):
    name: str
    path: str
    kind: str
    request: type[Request]
    reply: type[Reply]

    def bind(self, channel: grpc.Channel | grpc.aio.Channel) -> Any:
        return getattr(channel, self.kind)(self.path, self.request.SerializeToString, self.reply.FromString)


class Silence(Exception):
    """A stream has sent nothing for a while. It is still open, and can be read again."""


class Reader(Protocol):
    async def read(self, timeout: float) -> Any:
        """Gives the next message, or None at the end. Raises `Silence` or `grpc.RpcError`."""

    def cancel(self) -> None: ...


class Runtime(Protocol):
    def connect(self, address: Address) -> Any:
        """Gives a gRPC channel."""

    def disconnect(self, channel: Any) -> None: ...

    async def finish(self, call: Any) -> Any:
        """Gives the reply, from what a unary stub has returned."""

    def reader(self, call: Any) -> Reader: ...

    async def sleep(self, seconds: float) -> None:
        """Raises `Closed` as soon as the runtime is."""

    async def ask(self, source: TicketSource, timeout: float) -> object: ...

    def lock(self) -> AbstractAsyncContextManager[None]: ...

    def spawn(self, job: Job) -> None: ...

    async def close(self) -> None: ...
