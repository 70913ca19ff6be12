"""Prints the 1,000 moves of a seeded random game. Usage: seeded_game.py ADDRESS"""

import random
import sys

from chessrules import Client

PLIES = 1000
# A pawn's move or a capture this often keeps the 75-move rule away, and leaves pieces on the board.
QUIET_PLIES = 80

chance = random.Random(1)
moves: list[str] = []
with Client(sys.argv[1]) as chess:
    game = chess.start()
    while len(moves) < PLIES:
        state = game.state
        wants_progress = int(state.board.fen.split()[4]) >= QUIET_PLIES
        chosen = None
        for move in chance.sample(list(state.legal_moves), len(state.legal_moves)):
            verdict = chess.validate(move, history=moves)
            if not verdict.HasField("outcome"):
                chosen = move
                if (verdict.fen.split()[4] == "0") == wants_progress:
                    break
        if chosen is None:
            sys.exit("the seeded game has ended early")
        moves.append(chosen)
        game.move(chosen)
print(" ".join(moves))
