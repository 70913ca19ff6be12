"""Sends compressed calls from grpcio, through a relay that counts the bytes.

Usage: checks/run gzip_from_grpcio.py ADDRESS
"""

import socket
import sys
from collections import Counter
from contextlib import suppress
from threading import Thread

import grpc

from chessrules.v1.rules_service_pb2 import StreamPgnRequest, ValidatePgnRequest
from chessrules.v1.rules_service_pb2_grpc import RulesServiceStub

GAMES = 500
FILE = "1. e4 e5 2. Nf3 Nc6 3. Bb5 {The Spanish game.} a6 *\n\n" * GAMES


def relay(source: socket.socket, sink: socket.socket, counts: Counter[str], way: str) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            counts[way] += len(data)
            sink.sendall(data)


def connect(listener: socket.socket, counts: Counter[str]) -> None:
    host, _, port = sys.argv[1].rpartition(":")
    client, server = listener.accept()[0], socket.create_connection((host, int(port)))
    Thread(target=relay, args=(server, client, counts, "replies"), daemon=True).start()
    relay(client, server, counts, "requests")


def bytes_with(compression: grpc.Compression) -> Counter[str]:
    counts: Counter[str] = Counter()
    listener = socket.create_server(("127.0.0.1", 0))
    Thread(target=connect, args=(listener, counts), daemon=True).start()
    with grpc.insecure_channel(f"127.0.0.1:{listener.getsockname()[1]}", compression=compression) as channel:
        rules = RulesServiceStub(channel)
        whole = rules.ValidatePgn(ValidatePgnRequest(text=FILE, include_tree=True), timeout=60).games
        measured = counts.copy()
        streamed = rules.StreamPgn(iter([StreamPgnRequest(data=FILE.encode(), include_tree=True)]), timeout=60)
        if len(whole) != GAMES or [reply.game for reply in streamed] != list(whole):
            sys.exit(f"with {compression}, the reports are wrong")
        try:
            rules.ValidatePgn(ValidatePgnRequest(text=" " * (5 << 20)), timeout=60)
            sys.exit(f"with {compression}, 5 MiB got through")
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise
    return measured


def main() -> None:
    plain, gzipped = bytes_with(grpc.Compression.NoCompression), bytes_with(grpc.Compression.Gzip)
    if any(gzipped[way] * 5 > plain[way] for way in ("requests", "replies")):
        sys.exit(f"gzip saves too little: {dict(gzipped)} against {dict(plain)}")


if __name__ == "__main__":
    main()
