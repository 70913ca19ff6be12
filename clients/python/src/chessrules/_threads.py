"""The runtime of `Client`, which blocks its thread."""

import threading
from collections.abc import AsyncGenerator, Coroutine, Generator
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import grpc

from ._addresses import Address
from ._errors import Closed
from ._runtime import CHANNEL_OPTIONS, Job, Silence, TicketSource

T = TypeVar("T")


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("a blocking call has awaited an event loop")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield run(items.asend(None))
    except StopAsyncIteration:
        return
    finally:
        run(items.aclose())


class ThreadReader:
    """gRPC's own read has no time-out, so a thread makes it. It reads only when asked, so nothing piles up."""

    def __init__(self, call: Any) -> None:
        self._call = call
        self._demands: SimpleQueue[bool] = SimpleQueue()
        self._results: SimpleQueue[Any] = SimpleQueue()
        self._is_reading = False
        threading.Thread(target=self._serve, name="chessrules-stream", daemon=True).start()

    def _serve(self) -> None:
        while self._demands.get():
            try:
                self._results.put(next(self._call, None))
            except Exception as error:
                self._results.put(error)

    async def read(self, timeout: float) -> Any:
        if not self._is_reading:
            self._is_reading = True
            self._demands.put(True)
        try:
            result = self._results.get(timeout=timeout)
        except Empty:
            raise Silence from None
        self._is_reading = False
        if isinstance(result, Exception):
            raise result
        return result

    def cancel(self) -> None:
        self._call.cancel()
        self._demands.put(False)


class ThreadLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._lock.release()


class ThreadRuntime:
    def __init__(self) -> None:
        self._closed = threading.Event()

    def connect(self, address: Address) -> grpc.Channel:
        if address.credentials:
            return grpc.secure_channel(address.target, address.credentials, CHANNEL_OPTIONS)
        return grpc.insecure_channel(address.target, CHANNEL_OPTIONS)

    def disconnect(self, channel: grpc.Channel) -> None:
        channel.close()

    async def finish(self, call: Any) -> Any:
        return call

    def reader(self, call: Any) -> ThreadReader:
        return ThreadReader(call)

    async def sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise Closed

    async def ask(self, source: TicketSource, timeout: float) -> object:
        # A thread cannot be interrupted, so the callback must keep to a time limit of its own.
        return source()

    def lock(self) -> ThreadLock:
        return ThreadLock()

    def spawn(self, job: Job) -> None:
        threading.Thread(target=run, args=[job], name="chessrules-job", daemon=True).start()

    async def close(self) -> None:
        self._closed.set()
