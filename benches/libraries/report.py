"""Reads the rounds that moves.py and moves.mjs print, and prints their medians as a table."""

import sys
from collections import defaultdict
from statistics import median

rounds: dict[str, list[tuple[float, float]]] = defaultdict(list)
for line in sys.stdin:
    name, stub_rate, library_rate = line.split("\t")
    rounds[name].append((float(stub_rate), float(library_rate)))

print("| 1,000 moves, one at a time | Bare stub, moves/s | Library, moves/s | The library is |")
print("| --- | --- | --- | --- |")
for name, pairs in rounds.items():
    stub, library = (median(rates) for rates in zip(*pairs, strict=True))
    print(f"| {name} | {stub:,.0f} | {library:,.0f} | {median(ours / bare for bare, ours in pairs):.2f}× |")
