"""Forwards gRPC calls to a server but loses replies, so that only a client with safe retries gets through.

Usage: lossy_proxy.py SERVER. Prints its own address, then serves until it is killed.
"""

import itertools
import socket
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Thread

import grpc

TRANSIENT = [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.RESOURCE_EXHAUSTED]
LONGEST_DEADLINE_SECONDS = 60
# A gRPC handler cannot drop its connection, so it sends this status message and `relay` does.
HANG_UP = "hang-up-here"


class LossyProxy(grpc.GenericRpcHandler):
    def __init__(self, server: grpc.Channel) -> None:
        self.server = server
        self.codes = itertools.cycle(TRANSIENT)
        self.lost: bytes | None = None
        self.broken: set[bytes] = set()

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[bytes, bytes]":
        method = handler_call_details.method
        if method.endswith("/Watch"):
            return grpc.unary_stream_rpc_method_handler(partial(self.stream, method))
        return grpc.unary_unary_rpc_method_handler(partial(self.unary, method))

    def unary(self, method: str, request: bytes, context: grpc.ServicerContext) -> bytes:
        """Loses the first reply to each request, after the server has applied it."""
        if context.time_remaining() > LONGEST_DEADLINE_SECONDS:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "the call has no deadline")
        if self.lost not in (None, request):
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "the retry differs from the call")
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self.server.unary_unary(method)
        try:
            response = call(request)
        except grpc.RpcError as error:
            self.lost = None
            context.set_trailing_metadata(error.trailing_metadata())  # type: ignore[arg-type]  # They are pairs.
            context.abort(error.code(), error.details() or "")
        if self.lost is None:
            self.lost = request
            context.abort(next(self.codes), "the reply was lost")
        self.lost = None
        return response

    def stream(self, method: str, request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        """Breaks the connection after a stream's second message, as a crash would. The first may be a repeat.

        Each request is broken only once. The libraries open the same short stream before every retry of a move, and to
        break it each time would take every retry down with it.
        """
        call: grpc.UnaryStreamMultiCallable[bytes, bytes] = self.server.unary_stream(method)
        for count, response in enumerate(call(request), 1):
            yield response
            if count == 2 and request not in self.broken:
                self.broken.add(request)
                context.abort(grpc.StatusCode.UNAVAILABLE, HANG_UP)


def relay(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            before, hang_up, _ = data.partition(HANG_UP.encode())
            sink.sendall(before)
            if hang_up:
                time.sleep(0.2)  # A client may drop what it has not yet read.
                break
        sink.shutdown(socket.SHUT_RDWR)


def main() -> None:
    proxy = grpc.server(ThreadPoolExecutor(4), [LossyProxy(grpc.insecure_channel(sys.argv[1]))])
    port = proxy.add_insecure_port("127.0.0.1:0")
    proxy.start()
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
    while True:
        ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        Thread(target=relay, args=ends, daemon=True).start()
        Thread(target=relay, args=ends[::-1], daemon=True).start()


if __name__ == "__main__":
    main()
