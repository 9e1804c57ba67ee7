"""What the benchmarks share: where things are, how a run is timed, and how a result is printed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = ROOT / "bin" / "textsql"


def variable(name: str, meaning: str) -> str:
    return os.environ.get(name) or sys.exit(f"set {name} to {meaning}")


def data(*parts: str) -> Path:
    return Path(variable("TEXTSQL_DATA", "the benchmark data folder"), *parts)


@dataclass
class Run:
    """One whole process."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    stdout: str


def run(*command: object, environment: Mapping[str, str] | None = None, folder: Path | None = None) -> Run:
    """Runs a command to its end, and stops the benchmark if it fails."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=folder, env={**os.environ, **(environment or {})}) as child:
        assert child.stdout
        stdout = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
    require(child.returncode == 0, f"{' '.join(words)} ended with status {child.returncode}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stdout)


def median(repeats: int, attempt: Callable[[], Run]) -> Run:
    """Returns the run with the middle wall time."""
    return sorted((attempt() for _ in range(repeats)), key=lambda one: one.seconds)[repeats // 2]


def go_benchmark(package: str, name: str, unit: str) -> float:
    """Runs one Go benchmark on one core, and returns its figure in the given unit, such as ns/op."""
    words = run("go", "test", package, "-run=^$", f"-bench=^{name}$", "-cpu=1", "-benchtime=2s", folder=ROOT).stdout.split()
    require(unit in words, f"{name} reported no {unit}")
    return float(words[words.index(unit) - 1])


def require(condition: bool, message: str) -> None:
    if not condition:
        sys.exit(f"benchmark failed: {message}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print()
