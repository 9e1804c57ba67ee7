"""The client of `textsql serve`."""

from __future__ import annotations

import json
import math
import os
import queue
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from json.encoder import encode_basestring_ascii
from typing import Any, Literal, Optional, TypedDict, cast

from textsql._process import Child, Error, Location, as_list, flags, plain, starting


class _Result(TypedDict):
    id: Any
    verdict: Literal["match", "mismatch", "error", "timeout", "refused", "no_answer", "gold_error"]
    ex: bool
    reason: str
    vacuous: bool


class Result(_Result, total=False):
    """The verdict on one prediction. Its last two fields come with witnesses."""

    ex_witness: bool
    witness_reason: str


Answer = dict[str, Any]
Inbox = queue.SimpleQueue[Optional[tuple[int, Answer]]]

FIELDS = ("db_id", "schema", "gold", "alternatives", "prediction")
# Threads take turns to write so many requests.
CHUNK = 128
# A request that outlives so many processes is taken to be what ends them.
ATTEMPTS = 3


class Scorer:
    """Scores predictions as `textsql eval` does, in one long-lived process.

    Threads share that process. After a fork or unpickling, or if it dies, the scorer starts another.

    databases: a folder of SQLite databases, a file, or several. Requests with a schema need none.
    rule: spider, spider-distinct, bird or strict, which is the default.
    witnesses: check each match again on so many generated databases.
    timeout: the seconds that one query may take, or text such as "500ms".
    max_rows: a result of more rows is an error.
    """

    def __init__(
        self,
        databases: Location | Iterable[Location] | None = None,
        *,
        rule: str | None = None,
        witnesses: int | None = None,
        timeout: float | str | None = None,
        max_rows: int | None = None,
    ) -> None:
        options = {
            "databases": absolute(databases),
            "rule": rule,
            "witnesses": witnesses,
            "timeout": timeout,
            "max_rows": max_rows,
        }
        self._arguments = ["serve", *flags(options)]
        self._server: Server | None = None
        # A wrong option or folder shows now, and not after a model has been loaded.
        self._ask([b"{}\n"])

    def score(self, requests: Iterable[Mapping[str, Any]]) -> list[Result]:
        """Returns a result for each request, in order.

        A request has `gold`, `prediction`, and `db_id` or `schema`. Its `id`, or else its position, comes back.
        Raises Error if a request is malformed or its database is missing.
        """
        requests = list(requests)
        lines = [encode(request) for request in requests]
        # The samples for one question are often the same, and are then sent once.
        distinct = list(dict.fromkeys(lines))
        answers = dict(zip(distinct, self._ask(distinct)))
        for line, answer in answers.items():
            if "error" in answer:
                raise Error(f"request {lines.index(line)}: {answer['error']}")
            if "ex_witness" in answer:
                answer.setdefault("witness_reason", "")
        return cast("list[Result]", [{**answers[lines[i]], "id": request.get("id", i)} for i, request in enumerate(requests)])

    def _ask(self, lines: Sequence[bytes]) -> list[Answer]:
        answers: dict[int, Answer] = {}
        fruitless = 0
        while open_positions := [position for position in range(len(lines)) if position not in answers]:
            server = self._running_server()
            try:
                answered = server.ask(lines, open_positions)
            except BaseException:
                # Ctrl-C may leave half a line written, and queries that nobody waits for. Other threads ask again.
                server.close()
                raise
            answers.update(answered)
            fruitless = 0 if answered else fruitless + 1
            if fruitless == ATTEMPTS:
                raise Error(server.failure)
        return [answers[position] for position in range(len(lines))]

    def _running_server(self) -> Server:
        with starting:
            if self._server is None or self._server.ended or self._server.child.inherited:
                if self._server:
                    self._finalizer.detach()
                self._server = Server(self._arguments)
                self._finalizer: weakref.finalize[[], Scorer] = weakref.finalize(self, self._server.close)
            return self._server

    def close(self) -> None:
        """Ends the process. A later call of score starts another."""
        if self._server:
            self._server.close()

    def __enter__(self) -> Scorer:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        return {"_arguments": self._arguments, "_server": None}


def absolute(databases: Location | Iterable[Location] | None) -> tuple[str, ...]:
    """Pins relative paths, since a worker may run in another folder. A URL is left for the binary to refuse."""
    return tuple(path if "://" in path else os.path.join(os.getcwd(), path) for path in map(os.fspath, as_list(databases)))


def encode(request: Mapping[str, Any]) -> bytes:
    if not hasattr(request, "keys"):
        raise TypeError(f"score takes a list of dicts, and found a {type(request).__name__} in it")
    return ("{" + ",".join([f'"{name}":{as_json(request[name])}' for name in FIELDS if name in request]) + "}\n").encode()


def as_json(value: object) -> str:
    if isinstance(value, str):  # Calling json.dumps would take as long as many a query does.
        return encode_basestring_ascii(value)
    is_missing_cell = isinstance(value, float) and math.isnan(value)  # as pandas has it
    return "null" if is_missing_cell else json.dumps(value, default=plain)


class Server:
    """One `textsql serve`, and the thread that hands out its answers."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.child = Child(arguments)
        self.ended = False
        self.failure = ""
        self._writing = threading.Lock()
        # Answers are matched by the number of their line, which even one that cannot be read has.
        self._lines = 0
        self._waiting: dict[int, tuple[Inbox, int]] = {}
        self._reader = threading.Thread(target=self._read, name="textsql", daemon=True)
        self._reader.start()

    def ask(self, lines: Sequence[bytes], positions: Sequence[int]) -> dict[int, Answer]:
        """Returns the answers to the lines at these positions. Some are missing if the process ends."""
        inbox: Inbox = queue.SimpleQueue()
        for start in range(0, len(positions), CHUNK):
            chunk = positions[start : start + CHUNK]
            with self._writing:
                for position in chunk:
                    self._lines += 1
                    self._waiting[self._lines] = (inbox, position)
                self._write(b"".join([lines[position] for position in chunk]))
        answers: dict[int, Answer] = {}
        while len(answers) < len(positions) and not (self.ended and inbox.empty()) and (item := inbox.get()):
            answers[item[0]] = item[1]
        return answers

    def _write(self, data: bytes) -> None:
        try:
            while data and not self.ended:
                data = data[self.child.input.write(data) :]
        except BrokenPipeError:
            pass  # The reader is about to see the end.

    def _read(self) -> None:
        try:
            rest = b""
            while data := self.child.output.read(1 << 16):
                *lines, rest = (rest + data).split(b"\n")
                for answer in json.loads(b"[" + b",".join(lines) + b"]"):
                    inbox, position = self._waiting.pop(answer.pop("line"))
                    inbox.put((position, answer))
        except BaseException:
            self.child.process.kill()
            raise
        finally:
            self.failure = self.child.failure()
            self.ended = True
            for inbox in {inbox for inbox, _ in list(self._waiting.values())}:
                inbox.put(None)
            with self._writing:
                self.child.close_files()

    def close(self) -> None:
        if not self.child.inherited:
            self.child.process.kill()
            # The garbage collector may call this on any thread.
            if threading.current_thread() is not self._reader:
                self._reader.join()
