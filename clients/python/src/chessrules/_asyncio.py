"""The runtime of `AsyncClient`."""

import asyncio
import inspect
from contextlib import suppress
from typing import Any

import grpc

from ._addresses import Address
from ._errors import Closed, Code
from ._runtime import CHANNEL_OPTIONS, Job, Silence, TicketSource


def cancelled() -> grpc.RpcError:
    """gRPC raises CancelledError when a channel closes under a call, which would pass for the end of the task."""
    return grpc.aio.AioRpcError(Code.CANCELLED, grpc.aio.Metadata(), grpc.aio.Metadata(), "the call was cancelled")


class TaskReader:
    """To cancel a read would cancel the stream, so a read that times out goes on in its task."""

    def __init__(self, call: Any) -> None:
        self._call = call
        self._reading: asyncio.Future[Any] | None = None

    async def read(self, timeout: float) -> Any:
        reading = self._reading = self._reading or asyncio.ensure_future(self._call.read())
        await asyncio.wait([reading], timeout=timeout)
        if not reading.done():
            raise Silence
        self._reading = None
        if reading.cancelled():
            raise cancelled()
        message = reading.result()
        return None if message is grpc.aio.EOF else message

    def cancel(self) -> None:
        self._call.cancel()
        if self._reading and not self._reading.cancel() and not self._reading.cancelled():
            # Nobody wants this last result, but asyncio would log an error that was never looked at.
            self._reading.exception()


class AsyncioRuntime:
    def __init__(self) -> None:
        self._closed = asyncio.Event()
        self._jobs: set[asyncio.Task[None]] = set()
        self._closings: set[asyncio.Task[None]] = set()

    def connect(self, address: Address) -> grpc.aio.Channel:
        if address.credentials:
            return grpc.aio.secure_channel(address.target, address.credentials, CHANNEL_OPTIONS)
        return grpc.aio.insecure_channel(address.target, CHANNEL_OPTIONS)

    def disconnect(self, channel: grpc.aio.Channel) -> None:
        keep(self._closings, asyncio.create_task(channel.close(None)))

    async def finish(self, call: Any) -> Any:
        try:
            return await call
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise cancelled() from None

    def reader(self, call: Any) -> TaskReader:
        return TaskReader(call)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._closed.wait()
        if self._closed.is_set():
            raise Closed

    async def ask(self, source: TicketSource, timeout: float) -> object:
        async with asyncio.timeout(timeout):
            ticket = source()
            return await ticket if inspect.isawaitable(ticket) else ticket

    def lock(self) -> asyncio.Lock:
        return asyncio.Lock()

    def spawn(self, job: Job) -> None:
        keep(self._jobs, asyncio.create_task(job))

    async def close(self) -> None:
        self._closed.set()
        for job in self._jobs:
            job.cancel()
        if tasks := self._jobs | self._closings:
            await asyncio.wait(tasks)


def keep(tasks: set[asyncio.Task[None]], task: asyncio.Task[None]) -> None:
    """The event loop holds its tasks only weakly."""
    tasks.add(task)
    task.add_done_callback(tasks.discard)
