"""Calls a server through the client that openapi-python-client has generated from its /openapi.json.

Usage: call_generated_client.py ADDRESS, with the generated package `generated` on the path.
"""

import sys

from generated import Client
from generated.api.game_service import move, start, status_by_get
from generated.api.pages import board, events
from generated.api.rules_service import validate_move_by_get
from generated.models import (
    Error,
    Move,
    MoveRequest,
    MoveResponse,
    StartRequest,
    StartResponse,
    StatusByGetEncoding,
    StatusReply,
    ValidateMoveByGetEncoding,
    ValidateMoveResponse,
)


def main() -> None:
    client = Client(base_url=f"http://{sys.argv[1]}")

    started = start.sync(client=client, body=StartRequest())
    assert isinstance(started, StartResponse), started
    # mypy accepts this only while the description says that a reply always has these fields.
    game_id: str = started.game.game_id
    revision: int = started.game.revision

    played = move.sync(
        client=client, body=MoveRequest(game_id=game_id, move=Move(text="e4"), expected_revision=revision)
    )
    assert isinstance(played, MoveResponse) and played.game.board.rows[4] == "....p...", played
    refused = move.sync(client=client, body=MoveRequest(game_id=game_id, move=Move(text="Bc5")))
    assert isinstance(refused, Error) and "blocked" in refused.message, refused

    verdict = validate_move_by_get.sync(
        client=client, encoding=ValidateMoveByGetEncoding.JSON, message='{"move": {"text": "Nf3"}}'
    )
    assert isinstance(verdict, ValidateMoveResponse) and verdict.legal, verdict
    status = status_by_get.sync(client=client, encoding=StatusByGetEncoding.JSON, message=f'{{"gameId": "{game_id}"}}')
    assert isinstance(status, StatusReply) and status.game.revision == 2, status

    picture = board.sync(client=client, history=["e4", "c5"], flipped=True)
    assert isinstance(picture, str) and "<svg" in picture, picture
    timeline = events.sync(client=client, game_id=game_id, until_current=True)
    assert isinstance(timeline, str) and "id: 2\n" in timeline, timeline
    print("the generated client works")


if __name__ == "__main__":
    main()
