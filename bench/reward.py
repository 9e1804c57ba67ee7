"""The execution reward from Python.

speed      scores DAIL-SQL's 10,340 candidates for Spider dev, beside the reward that projects write for themselves.
endurance  sends `textsql serve` a million requests, with runaway queries, huge results, writes and garbage among them.
"""

import argparse
import hashlib
import json
import multiprocessing
import os
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from common import BINARY, ROOT, data, print_table, require
from func_timeout import FunctionTimedOut, func_timeout

sys.path.insert(0, str(ROOT / "python"))
import textsql

BATCH = 640
TIMEOUT = 30
Pair = dict[str, str]


def candidates() -> list[Pair]:
    examples = json.loads(data("spider", "dev.json").read_text())
    groups = data("candidates/CycleSQL/beam_outputs/raw/spider/dailsql.dev.beam10.txt").read_text().strip().split("\n\n")
    return [
        {"db_id": example["db_id"], "gold": example["query"], "prediction": sql}
        for example, group in zip(examples, groups, strict=True)
        for sql in group.split("\n")
    ]


def batches(pairs: list[Pair]) -> list[list[Pair]]:
    return [pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)]


def same_rows(pair: Pair) -> bool:
    path = data("spider", "database", pair["db_id"], pair["db_id"] + ".sqlite")
    connection = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    try:
        predicted = connection.execute(pair["prediction"]).fetchall()
        return set(predicted) == set(connection.execute(pair["gold"]).fetchall())
    finally:
        connection.close()


def usual_reward(pair: Pair) -> bool:
    try:
        return bool(func_timeout(TIMEOUT, same_rows, args=(pair,)))
    except (FunctionTimedOut, sqlite3.Error):
        return False


def by_loop(pairs: list[Pair]) -> list[bool]:
    return [usual_reward(pair) for pair in pairs]


def by_pool(pairs: list[Pair]) -> list[bool]:
    with multiprocessing.get_context("fork").Pool() as pool:
        return [right for batch in batches(pairs) for right in pool.map(usual_reward, batch)]


def by_textsql(pairs: list[Pair]) -> list[bool]:
    with textsql.Scorer(data("spider", "database"), rule="bird", timeout=TIMEOUT) as scorer:
        return [result["ex"] for batch in batches(pairs) for result in scorer.score(batch)]


def cpu_seconds() -> float:
    return sum(
        usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    )


def timed(reward: Callable[[list[Pair]], list[bool]], pairs: list[Pair]) -> tuple[float, float, list[bool]]:
    start, cpu_start = time.perf_counter(), cpu_seconds()
    verdicts = reward(pairs)
    return time.perf_counter() - start, cpu_seconds() - cpu_start, verdicts


def speed(repeats: int) -> None:
    pairs = candidates()
    rewards = {
        "textsql.Scorer": by_textsql,
        "sqlite3 under func_timeout": by_loop,
        f"the same, in {os.cpu_count()} processes": by_pool,
    }
    runs = {name: sorted(timed(reward, pairs) for _ in range(repeats))[repeats // 2] for name, reward in rewards.items()}
    our_seconds, _, ours = runs["textsql.Scorer"]
    rows = []
    for name, (seconds, cpu, verdicts) in runs.items():
        differing = [pair for pair, one, other in zip(pairs, ours, verdicts, strict=True) if one != other]
        require(not differing, f"{name} differs on {len(differing)} pairs, such as {differing[:3]}")
        rows.append([name, f"{seconds:.2f} s", f"{cpu:.2f} s", f"{seconds / our_seconds:.1f}", sum(verdicts)])
    print_table([f"{len(pairs)} pairs", "Time", "CPU", "Ratio", "Matches"], rows)

    # Each question's first candidate, so that the process has seen few of the queries before.
    times = []
    with textsql.Scorer(data("spider", "database"), rule="bird") as scorer:
        for pair in pairs[::10]:
            start = time.perf_counter()
            scorer.score([pair])
            times.append(1000 * (time.perf_counter() - start))
    ninth_decile = statistics.quantiles(times, n=10)[-1]
    print_table(
        ["One pair a call", "Median", "Nine in ten"],
        [[len(times), f"{statistics.median(times):.2f} ms", f"{ninth_decile:.2f} ms"]],
    )


ENDLESS = "WITH RECURSIVE r(n) AS (SELECT {} UNION ALL SELECT n + 1 FROM r) SELECT "
# The kinds of prediction beside real ones, each with its share and the verdicts that are right for it.
TROUBLE = {
    "runaway": (0.0003, ENDLESS + "count(*) FROM r", {"timeout"}),
    "endless rows": (0.0001, ENDLESS + "n, n, n FROM r", {"error", "timeout"}),
    "huge cell": (0.0001, "SELECT zeroblob(900000000 + {})", {"error"}),
    "large result": (0.0003, "SELECT zeroblob(5000000), {}", {"mismatch"}),
    "write": (0.01, "CREATE TABLE t{} (a)", {"refused"}),
    "second statement": (0.01, "SELECT {}; PRAGMA user_version = 1", {"refused"}),
    "not SQL": (0.01, "I cannot answer question {}.", {"no_answer", "error"}),
}
GARBAGE = [b'{"id": ', b"\xff\xfe\x00", b"[1, 2]", b'{"gold": 5}', b"[" * 20000]


def requests(count: int, expected: list[str]) -> Iterator[bytes]:
    """Yields lines, and adds the kind of each to expected. No two predictions have the same text."""
    chance = random.Random(0)
    pairs = [pair for pair in candidates() if pair["db_id"] != "wta_1"]  # Some of its queries take longer than the deadline here.
    shares = {kind: share for kind, (share, _, _) in TROUBLE.items()} | {
        "garbage": 0.01,
        "no database": 0.001,
        "own schema": 0.02,
    }
    shares["real"] = 1 - sum(shares.values())
    for number, kind in enumerate(chance.choices(list(shares), list(shares.values()), k=count)):
        expected.append(kind)
        request = chance.choice(pairs) | {"id": number}
        if kind == "garbage":
            yield chance.choice(GARBAGE) + b"\n"
            continue
        if kind == "real":
            request["prediction"] = f"{request['prediction']} -- {number}"
        elif kind == "no database":
            request["db_id"] = f"absent_{number}"
        elif kind == "own schema":
            schema = f"CREATE TABLE t (a); INSERT INTO t VALUES ({number});"
            request = {"id": number, "schema": schema, "gold": "SELECT a FROM t", "prediction": f"SELECT {number}"}
        else:
            request["prediction"] = TROUBLE[kind][1].format(number)
        yield json.dumps(request).encode() + b"\n"


def digests(folder: Path) -> dict[Path, str]:
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("*") if path.is_file()}


def status_megabytes(process: int, field: str) -> int:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) // 1024


def endurance(count: int) -> None:
    databases = data("spider", "database")
    before = digests(databases)
    right = {kind: verdicts for kind, (_, _, verdicts) in TROUBLE.items()}
    right |= {"garbage": {"unscored"}, "no database": {"unscored"}, "own schema": {"match"}}
    right["real"] = {"match", "mismatch", "error", "refused", "timeout"}
    expected: list[str] = []
    answered = bytearray(count)
    verdicts: Counter[str] = Counter()
    memory = []
    command = [str(BINARY), "serve", "--databases", str(databases), "--rule", "bird", "--timeout", "250ms"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout

        def send() -> None:
            assert server.stdin
            server.stdin.writelines(requests(count, expected))
            server.stdin.flush()

        threading.Thread(target=send, daemon=True).start()
        for received in range(count):
            answer = json.loads(server.stdout.readline())
            number = answer["line"] - 1 if answer["id"] is None else answer["id"]
            require(not answered[number] and answer["verdict"] in right[expected[number]], f"{expected[number]}: {answer}")
            answered[number] = True
            verdicts[answer["verdict"]] += 1
            if received % max(count // 1000, 1) == 0:
                memory.append(status_megabytes(server.pid, "VmRSS"))
        peak = status_megabytes(server.pid, "VmHWM")
        server.stdin.close()
        require(server.stdout.read() == b"" and server.wait() == 0, "serve did not end cleanly")
    seconds = time.perf_counter() - start
    require(digests(databases) == before, "a database has changed")
    fifth = len(memory) // 5
    levels = [round(statistics.median(memory[part * fifth :][:fifth])) for part in range(5)]
    print_table(["Requests", "Time", "Median MB in each fifth", "Peak MB"], [[count, f"{seconds:.0f} s", levels, peak]])
    print_table(list(verdicts), [list(verdicts.values())])
    require(levels[-1] <= 1.25 * levels[1], "memory grows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["speed", "endurance"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--requests", type=int, default=1_000_000)
    options = parser.parse_args()
    if "speed" in options.parts:
        speed(options.repeats)
    if "endurance" in options.parts:
        endurance(options.requests)


if __name__ == "__main__":
    main()
