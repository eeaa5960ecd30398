#!/usr/bin/env python3
"""The evolutionary search for input differences in numpy, beside `ndlab search`.

    search_peer.py [--ndlab BINARY] CIPHER...

It does the same work at the same settings: on whole words, with the round keys and the first ciphertexts computed
once, in parts that fit the cache, and on every core. Prints one JSON line a cipher, with both times.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

Words = Any  # an array of unsigned words
Score = Callable[[list[int]], list[float]]

CIPHERS = {"speck32/64": 16, "speck64/128": 32, "simon32/64": 16, "simon64/128": 32}
SAMPLES, GENERATIONS, POPULATION, LEADERS, THRESHOLD = 10_000, 50, 32, 4, 0.01
AT_ONCE = 8


class Search:
    def __init__(self, name: str) -> None:
        self.is_speck, self.bits = name.startswith("speck"), CIPHERS[name]
        self.type = np.dtype(f"uint{self.bits}")
        self.random = np.random.default_rng(0)
        self.pool = ThreadPoolExecutor(os.cpu_count())

    def left(self, x: Words, by: int) -> Words:
        return (x << by) | (x >> (self.bits - by))

    def encrypt(self, x: Words, y: Words, keys: Iterable[Words]) -> tuple[Words, Words]:
        alpha, beta = (7, 2) if self.bits == 16 else (8, 3)
        for key in keys:
            if self.is_speck:
                x = (self.left(x, self.bits - alpha) + y) ^ key
                y = self.left(y, beta) ^ x
            else:
                x, y = y ^ (self.left(x, 1) & self.left(x, 8)) ^ self.left(x, 2) ^ key, x
        return x, y

    def scorer(self, rounds: int) -> Score:
        # Independent round keys spare the peer the key schedule.
        x, y, *keys = self.random.integers(0, 1 << self.bits, (2 + rounds, SAMPLES), self.type)
        first = self.encrypt(x, y, keys)
        lowest_bits = np.ones(64 // self.bits, self.type).view(np.uint64)

        def part(candidates: list[int]) -> Words:
            high, low = np.array([divmod(it, 1 << self.bits) for it in candidates], self.type).T[:, :, None]
            total = np.zeros(len(candidates))
            for one, other in zip(first, self.encrypt(x ^ high, y ^ low, keys), strict=True):
                # Several samples are counted in each 64-bit sum.
                packed = (one ^ other).view(np.uint64)
                sums = np.stack([((packed >> bit) & lowest_bits).sum(1) for bit in range(self.bits)], 1)
                ones = sums.view(self.type).reshape(len(candidates), self.bits, -1).sum(2)
                total += np.abs(ones / SAMPLES - 0.5).sum(1)
            return total / (2 * self.bits)

        def score(candidates: list[int]) -> list[float]:
            parts = (candidates[start : start + AT_ONCE] for start in range(0, len(candidates), AT_ONCE))
            return [float(score) for scores in self.pool.map(part, parts) for score in scores]

        return score

    def evolve(self, score: Score, start: list[int]) -> list[tuple[float, int]]:
        singles = [1 << bit for bit in range(2 * self.bits)]
        best: list[tuple[float, int]] = []
        seen, new = {0}, start + singles
        for _ in range(GENERATIONS + 1):
            new = [it for it in dict.fromkeys(new) if it not in seen]
            seen.update(new)
            best += zip(score(new), new, strict=True)
            best = sorted(best, key=lambda it: (-it[0], it[1].bit_count()))[:POPULATION]
            if best[-1][0] == 0.5:
                break
            both = [a ^ b for (_, a), (_, b) in itertools.combinations(best, 2)]
            flips = self.random.integers(0, len(singles), len(both))
            new = [it ^ singles[flip] for it, flip in zip(both, flips, strict=True)]
            new += [leader ^ single for _, leader in best[:LEADERS] for single in singles]
        return best

    def run(self) -> int:
        survivors = [int(it) for it in self.random.integers(0, 1 << 2 * self.bits, POPULATION**2, np.uint64)]
        found: set[int] = set()
        for rounds in itertools.count(1):
            best = self.evolve(self.scorer(rounds), survivors)
            survivors = [it for _, it in best]
            found.update(survivors)
            if best[0][0] < THRESHOLD:
                break
        candidates = list(found)
        weighted = sum(number * np.array(self.scorer(number)(candidates)) for number in range(1, rounds + 1))
        return candidates[int(np.argmax(weighted))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ndlab", default="ndlab")
    parser.add_argument("ciphers", nargs="+", choices=CIPHERS, metavar="CIPHER")
    args = parser.parse_args()
    for name in args.ciphers:
        start = time.perf_counter()
        theirs = Search(name).run()
        middle = time.perf_counter()
        ours = subprocess.run([args.ndlab, "search", name, "--json"], capture_output=True, check=True).stdout
        times = {"numpy_s": round(middle - start, 2), "ndlab_s": round(time.perf_counter() - middle, 2)}
        found = {"numpy": hex(theirs), "ndlab": json.loads(ours)["differences"][0]["difference"]}
        print(json.dumps({"cipher": name} | times | found), flush=True)
