"""Reads each game of a PGN file as a tree, and prints the number of nodes. Usage: python_chess_trees.py FILE"""

import sys
from pathlib import Path

import chess.pgn


def main() -> None:
    count = 0
    with Path(sys.argv[1]).open(encoding="utf-8-sig", errors="replace") as file:
        while (game := chess.pgn.read_game(file)) is not None:
            nodes = list(game.variations)
            for node in nodes:
                nodes.extend(node.variations)
            count += len(nodes)
    print(count)


if __name__ == "__main__":
    main()
