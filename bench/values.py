"""`labels --values question` over a million distinct cells, beside bm25s: building the index, and searching it."""

import argparse
import itertools
import json
import os
import random
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

import bm25s
import common

COLUMNS = ["name", "title", "address", "code"]
SHOWN = 20


def write_inputs(folder: Path, cells: int, questions: int) -> list[str]:
    """Writes a database, and questions that each spell one cell, half of them with a typing error. Returns those cells."""
    draw = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(draw.choices(syllables, k=draw.randint(2, 4))) for _ in range(50_000)]
    weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(words))))  # Zipf's law

    def phrase(count: int) -> str:
        return " ".join(draw.choices(words, cum_weights=weights, k=count))

    def cell(column: str) -> str:
        if column == "code":
            return f"{draw.choice(syllables).upper()}-{draw.randrange(10**6):06}"
        if column == "address":
            return f"{draw.randint(1, 999)} {phrase(1).title()} Street"
        return phrase(2).title() if column == "name" else phrase(draw.randint(2, 6)).capitalize()

    columns = []
    for column in COLUMNS:
        distinct: dict[str, None] = {}
        while len(distinct) < cells // len(COLUMNS):
            distinct[cell(column)] = None
        columns.append(list(distinct))
    with sqlite3.connect(folder / "shop.sqlite") as database:
        database.execute(f"CREATE TABLE item({', '.join(f'{column} TEXT' for column in COLUMNS)})")
        database.executemany("INSERT INTO item VALUES (?, ?, ?, ?)", zip(*columns, strict=True))
    meant = [draw.choice(draw.choice(columns)) for _ in range(questions)]
    with open(folder / "questions.jsonl", "w") as out:
        for number, value in enumerate(meant):
            slip = draw.randrange(len(value))
            typed = value[:slip] + value[slip + 1 :] if number % 2 else value
            question = f"How many items belong to {typed.lower()}, and what is the code of each?"
            print(json.dumps({"db_id": "shop", "question": question, "sql": "SELECT code FROM item"}), file=out)
    return meant


def peer_build(folder: Path) -> None:
    database = sqlite3.connect(folder / "shop.sqlite")
    cells = [cell for column in COLUMNS for (cell,) in database.execute(f"SELECT DISTINCT {column} FROM item")]
    index = bm25s.BM25()
    index.index(bm25s.tokenize(cells, show_progress=False), show_progress=False)
    index.save(folder / "bm25s", show_progress=False)
    (folder / "cells.json").write_text(json.dumps(cells))


def peer_search(folder: Path) -> None:
    index = bm25s.BM25.load(folder / "bm25s", show_progress=False)
    cells = json.loads((folder / "cells.json").read_text())
    questions = [json.loads(line)["question"] for line in (folder / "questions.jsonl").read_text().splitlines()]
    tokens = bm25s.tokenize(questions, return_ids=False, show_progress=False)
    found, _ = index.retrieve(tokens, k=SHOWN, n_threads=os.cpu_count(), show_progress=False)
    print(json.dumps([[cells[number] for number in numbers] for numbers in found]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=1_000_000)
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        {"build": peer_build, "search": peer_search}[arguments.peer[0]](Path(arguments.peer[1]))
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        meant = write_inputs(folder, arguments.cells, arguments.questions)
        cache, out = folder / "cache", folder / "chat.jsonl"

        def label(*flags: object) -> common.Run:
            command = [
                common.BINARY,
                "labels",
                folder / "questions.jsonl",
                "--chat",
                "--values",
                "question",
                "--out",
                out,
                *flags,
            ]
            return common.run(*command, environment={"XDG_CACHE_HOME": str(cache), "HOME": str(cache)})

        def build() -> common.Run:
            shutil.rmtree(cache, ignore_errors=True)
            return label("--limit", 1)

        def peer(step: str) -> common.Run:
            return common.median(arguments.repeats, lambda: common.run(sys.executable, __file__, "--peer", step, folder))

        runs = {
            f"Index {arguments.cells:,} cells": (common.median(arguments.repeats, build), peer("build")),
            f"Search for {arguments.questions:,} questions": (
                common.median(arguments.repeats, label),
                searched := peer("search"),
            ),
        }
        prompts = [json.loads(line)["messages"][0]["content"] for line in out.read_text().splitlines()]
    ours = sum(repr(cell) in prompt for cell, prompt in zip(meant, prompts, strict=True))
    theirs = sum(cell in found for cell, found in zip(meant, json.loads(searched.stdout), strict=True))
    common.require(ours >= theirs, f"textsql finds {ours} of the cells, and bm25s {theirs}")
    rows = []
    for task, (our, their) in runs.items():
        ratios = [f"{their.seconds / our.seconds:.1f}x", f"{their.cpu_seconds / our.cpu_seconds:.1f}x"]
        rows.append([task, *(f"{run.seconds:.2f} s, {run.peak_megabytes:.0f} MB" for run in (our, their)), *ratios])
    common.print_table(["Task", "textsql", "bm25s", "Speed-up", "In CPU time"], rows)
    print(f"The cell that was meant is found for {ours} questions; it is among the best {SHOWN} of bm25s for {theirs}.")


if __name__ == "__main__":
    main()
