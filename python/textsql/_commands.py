"""Whole commands as functions that return plain records."""

from __future__ import annotations

import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

from textsql._process import Child, Error, Location, flags, plain

Record = dict[str, Any]
Dataset = Union[Location, Iterable[Mapping[str, Any]]]
Predictions = Union[Location, Iterable[Union[str, None, Sequence[str], Mapping[str, Any]]]]


def evaluate(dataset: Dataset, *predictions: Predictions, **options: object) -> list[Record]:
    """Runs `textsql eval`, and returns a record for each system and example.

    The data set is a path, or a list of records. A system's predictions are a path, or a list with
    an answer, candidates or a record for each example. Options are the command's flags, as in max_rows=1000.
    """
    with tempfile.TemporaryDirectory() as folder:
        files = [as_file(dataset, Path(folder, "questions.jsonl"))]
        for number, system in enumerate(predictions, 1):
            files.append(as_file(system, Path(folder, f"system{number}.jsonl")))
        return records(run(["eval", "--jsonl", *flags(options), "--", *files]))


def labels(dataset: Dataset, **options: object) -> list[Record]:
    """Runs `textsql labels`, and returns its rows. Options are the command's flags, as in trainer="trl"."""
    if "out" in options:
        raise TypeError("labels returns its rows: to write a file, run `textsql labels --out`")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "labels.jsonl")
        run(["labels", *flags({**options, "out": out}), "--", as_file(dataset, Path(folder, "questions.jsonl"))])
        return records(out.read_bytes())


def as_file(source: Location | Iterable[object], path: Path) -> str:
    if isinstance(source, (str, os.PathLike)):
        return os.fspath(source)
    if isinstance(source, Mapping) or hasattr(source, "columns"):
        raise TypeError(f"give a path or a list of records, not a {type(source).__name__}")
    with path.open("w", encoding="utf-8") as file:
        for item in source:
            print(json.dumps(dict(item) if isinstance(item, Mapping) else {"sql": item}, default=plain), file=file)
    return str(path)


def run(arguments: Sequence[str]) -> bytes:
    child = Child(arguments)
    try:
        child.input.close()
        output = child.output.read()
        messages = child.messages()
        if child.process.returncode:
            raise Error(child.failure())
    finally:
        # After Ctrl-C the command removes what it has half written.
        child.process.terminate()
        child.output.close()
        child.process.wait()
        child.close_files()
    for line in messages.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=3)
    return output


def records(lines: bytes) -> list[Record]:
    """Gives every record every field, since `datasets` takes its columns from the first."""
    rows = [json.loads(line) for line in lines.splitlines()]
    blank = {name: None for row in rows for name in row}
    return [{**blank, **row} for row in rows]
