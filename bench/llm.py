"""Bootstrapping Spider train without a model, and predicting against a server that takes 100 ms, with 64 requests in flight."""

import asyncio
import json
import re
import tempfile
import time
from pathlib import Path

from common import BINARY, data, print_table, require, run

LATENCY, IN_FLIGHT, QUESTIONS = 0.1, 64, 6400


class Server:
    """Answers each question with the pool's code for it."""

    def __init__(self, code: dict[str, str], latency: float = LATENCY) -> None:
        self.code, self.latency = code, latency
        self.times: list[float] = []

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while not reader.at_eof() and await reader.readline():
            length = re.search(rb"Content-Length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            assert length
            body = await reader.readexactly(int(length[1]))
            start = time.perf_counter()
            question = json.loads(body)["messages"][0]["content"].rpartition("# Question: ")[2].partition("\n")[0]
            text = f"```python\n{self.code.get(' '.join(question.split()), '')}\n```"
            reply = json.dumps({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}).encode()
            await asyncio.sleep(self.latency - (time.perf_counter() - start))
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))
            self.times += [start, time.perf_counter()]
        writer.close()


async def main(folder: Path) -> None:
    pool, rows = folder / "pool.db", []
    for name in ("train_spider.json", "train_others.json"):
        done = run(BINARY, "bootstrap", data("spider", name), "--pool", pool, "--no-llm", "--log", folder / "log.jsonl")
        status = json.loads((folder / "log.jsonl").read_text())
        rows.append([name, status["runnable"], status["covered"], f"{status['coverage']:.1%}", f"{done.seconds:.1f} s"])
    print_table(["bootstrap --no-llm", "Golds that run", "In the pool", "Share", "Time"], rows)

    entries = [json.loads(line) for line in run(BINARY, "pool", "export", pool).stdout.splitlines()]
    server = Server({" ".join(entry["question"].split()): entry["code"] for entry in entries})
    async with await asyncio.start_server(server.serve, "127.0.0.1") as listener:
        command: list[object] = [
            BINARY,
            "predict",
            data("spider", "train_spider.json"),
            "--limit",
            QUESTIONS,
            "--out",
            folder / "out.jsonl",
        ]
        command += ["--method", "dialect", "--pool", pool, "--allow-same-split", "--retriever", "bm25", "--no-regeneration"]
        command += ["--llm", "replay", "--base-url", f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"]
        done = await asyncio.to_thread(run, *command, "--concurrency", IN_FLIGHT, "--cache", folder / "cache")
    answers = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
    require(sum("error" not in answer for answer in answers) > 0.95 * QUESTIONS, "too few answers run")
    requests, busy = len(server.times) // 2, max(server.times) - min(server.times)
    ideal = requests * LATENCY / IN_FLIGHT
    times = [f"{seconds:.1f} s" for seconds in (ideal, busy, done.seconds, done.cpu_seconds)]
    print_table(
        ["Requests", "Ideal", "First request to last reply", "Whole command", "Its CPU time", "Of the ideal rate"],
        [[requests, *times, f"{ideal / busy:.0%}"]],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
