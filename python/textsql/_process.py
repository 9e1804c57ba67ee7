"""Runs the binary as a child that ends when this process does."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Union, cast

Location = Union[str, os.PathLike[str]]


class Error(RuntimeError):
    """What keeps textsql from doing a job, such as a missing database. A wrong or failing query is a verdict instead."""


def find_binary() -> str:
    if chosen := os.environ.get("TEXTSQL_BINARY"):
        return chosen
    # The binary that was installed with this package comes before the PATH, on which its environment need not be.
    for prefix in list(Path(__file__).parents)[1:5]:
        if (binary := prefix / "bin" / "textsql").is_file():
            return str(binary)
    if found := shutil.which("textsql"):
        return found
    raise Error("cannot find the textsql binary: install the wheel, or set TEXTSQL_BINARY")


def as_list(value: Any) -> list[Any]:
    """Reads an option that may be absent, given once or repeated. A dict repeats it as KEY=VALUE."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    return list(value) if isinstance(value, Iterable) and not isinstance(value, (str, os.PathLike)) else [value]


def flags(options: Mapping[str, object]) -> list[str]:
    """Spells max_rows=5 as --max-rows=5."""
    return [
        f"--{name.replace('_', '-')}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
        for name, values in options.items()
        for value in as_list(values)
    ]


def plain(value: Any) -> object:
    """Turns NumPy's arrays and numbers, which pandas and verl hand out, into what JSON has."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"textsql takes text, numbers, lists and dicts, not {type(value).__name__}")


# Held while a child starts, so that a fork never copies pipes that it does not know of.
starting = threading.RLock()
_children: weakref.WeakSet[Child] = weakref.WeakSet()


class Child:
    """One run of the binary. Its pipes have no buffers, whose locks a fork could copy while they are held."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.inherited = False
        with starting:
            self._messages = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            # The binary ends when this pipe closes, as it does however this process ends.
            theirs, ours = os.pipe()
            self._lifeline = os.fdopen(ours, "wb", buffering=0)
            try:
                self.process = subprocess.Popen(
                    [find_binary(), *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._messages,
                    bufsize=0,
                    pass_fds=[theirs],
                    env={**os.environ, "TEXTSQL_LIFELINE": str(theirs)},
                    # Ctrl-C is for Python alone, which may catch it and go on.
                    start_new_session=True,
                )
            except OSError as error:
                raise Error(f"cannot start textsql: {error}") from error
            finally:
                os.close(theirs)
            self.input = cast(IO[bytes], self.process.stdin)
            self.output = cast(IO[bytes], self.process.stdout)
            _children.add(self)

    def messages(self) -> str:
        """Waits for the end, and returns what the binary wrote to standard error."""
        self.process.wait()
        self._messages.seek(0)
        return self._messages.read().decode(errors="replace").strip()

    def failure(self) -> str:
        return self.messages()[:2000].removeprefix("textsql: ") or f"textsql ended with status {self.process.returncode}"

    def close_files(self) -> None:
        for file in (self.input, self.output, self._lifeline, self._messages):
            file.close()


def _disown_children() -> None:
    for child in _children:
        child.inherited = True
        child.process.returncode = 0  # Popen then neither signals it nor waits for it.
        child.close_files()
    _children.clear()
    # The new process has only the thread that forked, which holds the lock under the same identity.
    starting.release()


os.register_at_fork(before=starting.acquire, after_in_parent=starting.release, after_in_child=_disown_children)
