#!/usr/bin/env python3
"""The M-ODT pipeline in numpy and LightGBM, for SPECK-32/64 on dL, dV, V0, V1: the peer of `ndlab explain`.

    modt_peer.py MASKS [--rounds 5] [--trees 200] [--goss]

MASKS has one mask a line, as `ndlab explain --save-masks` writes them. Prints one JSON object, with each stage's seconds.
"""

import argparse
import json
import time
from pathlib import Path
from typing import TypeAlias

import lightgbm
import numpy as np
from numpy.typing import NDArray

Words: TypeAlias = NDArray[np.uint16]
# Samples that stay in the cache together.
PART = 1 << 16


def speck_round(x: Words, y: Words, k: Words | int) -> tuple[Words, Words]:
    x = ((x >> 7 | x << 9) + y) ^ k
    return x, (y << 2 | y >> 14) ^ x


def input_words(random: np.random.Generator, is_real: NDArray[np.bool_], rounds: int) -> Words:
    """[word][sample]"""
    x0, y0, x1, y1, k, *rest = random.integers(0, 1 << 16, (8, len(is_real)), dtype=np.uint16)
    x1, y1 = np.where(is_real, x0 ^ 0x40, x1), np.where(is_real, y0, y1)
    for i in range(rounds):
        (x0, y0), (x1, y1) = speck_round(x0, y0, k), speck_round(x1, y1, k)
        rest[i % 3], k = speck_round(rest[i % 3], k, i)
    return np.stack([x0 ^ x1, x0 ^ y0 ^ x1 ^ y1, x0 ^ y0, x1 ^ y1])


def draw(random: np.random.Generator, is_real: NDArray[np.bool_], rounds: int) -> Words:
    parts = [input_words(random, is_real[at : at + PART], rounds) for at in range(0, len(is_real), PART)]
    return np.concatenate(parts, axis=1)


def extractors(mask: list[int]) -> list[tuple[int, NDArray[np.int32]]]:
    """For each word under the mask, a look-up table from the word to its part of the cell."""
    every, filled, tables = np.arange(1 << 16, dtype=np.int32), 0, []
    for word, bits in enumerate(mask):
        table = np.zeros(1 << 16, dtype=np.int32)
        for bit in (bit for bit in range(16) if bits >> bit & 1):
            table |= (every >> bit & 1) << filled
            filled += 1
        if bits:
            tables.append((word, table))
    return tables


def cells(words: Words, mask: list[int]) -> NDArray[np.int32]:
    found, tables = np.zeros(words.shape[1], dtype=np.int32), extractors(mask)
    for at in range(0, len(found), PART):
        for word, table in tables:
            found[at : at + PART] |= table.take(words[word, at : at + PART])
    return found


def count(real: Words, mask: list[int]) -> NDArray[np.float32]:
    size = 1 << sum(word.bit_count() for word in mask)
    share = np.bincount(cells(real, mask), minlength=size).astype(np.float32) / real.shape[1]
    return share / (share + 1 / size)


def features(words: Words, masks: list[list[int]], tables: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    return np.stack([table.take(cells(words, mask)) for mask, table in zip(masks, tables, strict=True)]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("masks", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument(
        "--goss", action="store_true", help="let LightGBM sample rows by their gradients, as ndlab does"
    )
    arguments = parser.parse_args()
    lines = [line for line in arguments.masks.read_text().splitlines() if line and not line.startswith("#")]
    masks = [[int(word, 16) for word in line.split("/")] for line in lines]
    random, marks = np.random.default_rng(0), [time.perf_counter()]

    real = draw(random, np.ones(10**7, dtype=np.bool_), arguments.rounds)
    tables = [count(real, mask) for mask in masks]
    marks.append(time.perf_counter())

    labels = random.random(10**6) < 0.5
    data = lightgbm.Dataset(features(draw(random, labels, arguments.rounds), masks, tables), labels)
    settings = {"objective": "binary", "learning_rate": 0.1, "num_leaves": 50, "max_depth": 10}
    settings |= {"max_bin": 63, "min_data_in_leaf": 10, "lambda_l2": 10, "verbose": -1}
    settings |= {"data_sample_strategy": "goss" if arguments.goss else "bagging"}
    trees = lightgbm.train(settings, data, arguments.trees)
    marks.append(time.perf_counter())

    labels = random.random(10**6) < 0.5
    scores = trees.predict(features(draw(random, labels, arguments.rounds), masks, tables))
    accuracy = np.mean((scores > 0.5) == labels)
    marks.append(time.perf_counter())
    seconds = dict(zip(["tables", "trees", "test"], np.diff(marks).round(2), strict=True))
    print(json.dumps({"masks": len(masks), "accuracy": accuracy, "seconds": seconds}))


if __name__ == "__main__":
    main()
