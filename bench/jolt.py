"""JOLT-SQL's training or prediction, beside transformers + peft on the same model, precision and examples."""

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import common

PEERS = common.ROOT / "bench" / "peers"


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


class Bench:
    """One model on one device, with evenly spaced examples of a data set."""

    def __init__(self, folder: Path, dataset: Path, count: int, model: str, device: str, dtype: str, threads: int) -> None:
        self.folder, self.count = Path(tempfile.mkdtemp(dir=folder)), count
        self.job = {"model": model, "device": device, "dtype": dtype, "threads": threads, "rows": str(self.folder / "rows.jsonl")}
        self.hardware = ("--device", device, "--dtype", dtype, "--threads", threads)
        self.tolerance = 0.05 if dtype == "bf16" else 1e-3
        rows = self.folder / "rows.jsonl"
        common.run(common.BINARY, "labels", dataset, "--out", rows)
        shard = f"0/{math.ceil(len(read_lines(rows)) / count)}"
        common.run(common.BINARY, "labels", dataset, "--shard", shard, "--tokenizer", model, "--out", rows)
        self.dataset = (rows, "--databases", dataset.parent / "database")

    def run(self, *command: object) -> common.Run:
        """On a GPU the peak is that of the card's memory, which holds what the allocator has reserved."""
        if self.job["device"] == "cpu":
            return common.run(*command)
        watch = ("nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=200")
        with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True) as watcher:
            try:
                run = common.run(*command)
            finally:
                watcher.terminate()
            run.peak_megabytes = max(map(float, watcher.communicate()[0].split()), default=math.nan)
        return run

    def peer(self, **job: object) -> tuple[common.Run, Any]:
        run = self.run(torch_python(), PEERS / "jolt_peer.py", json.dumps(self.job | job))
        return run, json.loads(run.stdout)

    def train(self, steps: int, *options: object) -> tuple[common.Run, list[Any]]:
        """Each update holds all the examples. Beta is 0, so that the loss depends on no random numbers."""
        command = ("train", "jolt", *self.dataset, "--model", self.job["model"], "--out", self.folder / "adapter")
        recipe = ("--epochs", steps, "--batch-size", self.count, "--beta", 0, "--validation-share", 0)
        run = self.run(common.BINARY, *command, *recipe, *self.hardware, *options)
        return run, read_lines(self.folder / "adapter/log.jsonl")

    def predict(self, *options: object) -> tuple[common.Run, list[Any]]:
        out = self.folder / "answers.jsonl"
        command = ("predict", *self.dataset, "--method", "jolt", "--model", self.folder / "adapter", "--no-guide", "--out", out)
        return self.run(common.BINARY, *command, *self.hardware, *options), read_lines(out)


def memory(run: common.Run) -> str:
    return f"{run.peak_megabytes:.0f} MB"


def torch_python() -> str:
    return common.variable("TEXTSQL_TORCH_PYTHON", "a Python that has torch, transformers and peft")


def largest_gap(ours: list[Any], theirs: list[Any]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return float(
        max(abs(our["link_scores"][item] - score) for our, their in pairs for item, score in their["link_scores"].items())
    )


def compare_training(bench: Bench, steps: int, batch_sizes: tuple[int, ...]) -> None:
    """Times the median update after the first, which is cold. The peer's extra pass belongs to the first epoch only, so three epochs are shown too."""
    run, log = bench.train(steps)
    ours = statistics.median(end - start for start, end in pairwise(line["seconds"] for line in log))
    rows = [("textsql", f"{ours:.3f} s", "", "", memory(run))]
    tuned = [(f"tuned: batch {size}, no checkpointing, target logits only", False, size) for size in batch_sizes]
    for name, paper, batch_size in [("the paper's recipe", True, 1), *tuned]:
        run, result = bench.peer(steps=steps, paper=paper, batch_size=batch_size)
        losses = (log[0]["sql_loss"], result["steps"][0]["sql_loss"])
        common.require(math.isclose(*losses, rel_tol=bench.tolerance), f"the first losses differ: {losses}")
        whole, extra = (statistics.median(step[part] for step in result["steps"][1:]) for part in ("seconds", "extra_seconds"))
        ratios = (f"{seconds / ours:.2f}x" for seconds in (whole, whole - extra * 2 / 3))
        rows.append((f"transformers + peft, {name}", f"{whole:.3f} s", next(ratios), next(ratios), memory(run)))
    common.print_table(
        (f"An update of {log[0]['tokens']} tokens", "Time", "Ratio, first epoch", "Ratio, 3 epochs", "Peak memory"), rows
    )


def compare_prediction(bench: Bench, batch_size: int) -> None:
    bench.train(1, "--max-length", 300, "--fraction", 1 / bench.count, "--restart")  # only to have an adapter and a head
    their_run, theirs = bench.peer(adapter=str(bench.folder / "adapter"), batch_size=batch_size, max_new_tokens=48)
    our_run, ours = bench.predict("--threshold", theirs["threshold"], "--batch-size", batch_size, "--max-new-tokens", 48)
    gap = largest_gap(ours, theirs["answers"])
    counts = [
        [(one["prompt_tokens"], one.get("completion_tokens", 0)) for one in answers] for answers in (ours, theirs["answers"])
    ]
    # In bf16 a near tie may fall the other way.
    common.require(
        gap < bench.tolerance and (counts[0] == counts[1] or bench.job["dtype"] == "bf16"), f"gap {gap}, lengths {counts}"
    )
    stages = ("link_seconds", "generation_seconds")
    our_times, their_times = [sum(one["details"][stage] for one in ours) for stage in stages], [theirs[stage] for stage in stages]
    rows = [
        (name, *(f"{seconds:.2f} s" for seconds in times), f"{sum(times) / sum(our_times):.2f}x", memory(run))
        for name, times, run in (("textsql", our_times, our_run), ("transformers, batched", their_times, their_run))
    ]
    common.print_table((f"{len(ours)} questions", "Linking", "Generation", "Ratio", "Peak memory"), rows)


def check_devices(reference: Bench, other: Bench) -> None:
    """Losses, gradient norms and, after three updates, link scores must not depend on the device."""
    logs = [bench.train(3, "--lora-dropout", 0)[1] for bench in (reference, other)]
    for first, second in zip(*logs, strict=True):
        for name in ("link_loss", "sql_loss", "gradient_norm"):
            common.require(math.isclose(first[name], second[name], rel_tol=1e-3), f"{name} is {first[name]} and {second[name]}")
    gap = largest_gap(*(bench.predict("--max-new-tokens", 8)[1] for bench in (reference, other)))
    common.require(gap < 1e-3, f"link scores differ by {gap}")
    print(f"{other.job['device']} agrees with the CPU in fp32: link scores differ by at most {gap:.1g}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["check", "train", "predict"], help="check compares --device with the CPU")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument(
        "--shape", choices=["7b", "small"], help="use random Qwen2 weights of this shape, with --model's tokenizer"
    )
    parser.add_argument("--dataset", type=Path, help="questions beside a folder named database; default: Spider dev")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--dtype", default="fp32", choices=["fp32", "bf16"])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    dataset, on_gpu = arguments.dataset or common.data("spider/dev.json"), arguments.device == "cuda"

    with tempfile.TemporaryDirectory() as folder:

        def random_model(shape: str) -> str:
            if not (out := Path(folder, shape)).exists():
                common.run(torch_python(), PEERS / "random_qwen.py", shape, arguments.model, out, arguments.device)
            return str(out)

        def bench(count: int) -> Bench:
            model = random_model(arguments.shape) if arguments.shape else arguments.model
            return Bench(Path(folder), dataset, count, model, arguments.device, arguments.dtype, arguments.threads)

        if "check" in arguments.parts:
            small = random_model("small")
            check_devices(
                *(Bench(Path(folder), dataset, 3, small, one, "fp32", arguments.threads) for one in ("cpu", arguments.device))
            )
        if "train" in arguments.parts:
            compare_training(bench(6 if on_gpu else 2), steps=7 if on_gpu else 6, batch_sizes=(3, 6) if on_gpu else (1,))
        if "predict" in arguments.parts:
            compare_prediction(bench(128 if on_gpu else 8), batch_size=32 if on_gpu else 8)


if __name__ == "__main__":
    main()
