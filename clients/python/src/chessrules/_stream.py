"""One attempt at a stream, whose reads have a time-out."""

from collections.abc import Callable
from typing import Generic, Self

import grpc

from ._errors import Code, Unavailable, from_grpc
from ._runtime import Reader, Reply, Silence


class Stream(Generic[Reply]):
    def __init__(self, reader: Reader, target: str, on_close: Callable[[BaseException | None], None]) -> None:
        self._reader = reader
        self._target = target
        self._on_close = on_close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._reader.cancel()
        self._on_close(error)

    async def read(self, timeout: float) -> Reply | None:
        """Gives None at the end. After `Silence` it can be read again."""
        try:
            message: Reply | None = await self._reader.read(timeout)
        except grpc.RpcError as error:
            raise from_grpc(error, self._target) from None
        return message

    async def expect(self, timeout: float) -> Reply | None:
        """As `read`, where silence means that the connection is dead."""
        try:
            return await self.read(timeout)
        except Silence:
            message = f"{self._target}: the stream has fallen silent"
            raise Unavailable("DEADLINE_EXCEEDED", message, Code.DEADLINE_EXCEEDED) from None
