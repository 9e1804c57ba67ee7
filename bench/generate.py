"""Greedy generation for Spider dev questions, against transformers' batched generate at equal precision and batch size."""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, data, print_table, require, run, variable


def workloads(count: int) -> dict[str, list[str]]:
    schemas = {}
    for schema in json.loads(data("spider", "tables.json").read_text()):
        schemas[schema["db_id"]] = "".join(
            f"{table}({', '.join(name for owner, name in schema['column_names_original'] if owner == index)})\n"
            for index, table in enumerate(schema["table_names_original"])
        )
    by_database: dict[str, list[Any]] = {}
    for example in json.loads(data("spider", "dev.json").read_text()):
        by_database.setdefault(example["db_id"], []).append(example)
    groups = list(by_database.values())
    chosen = {
        "two databases": groups[0][: count // 2] + groups[1][: count // 2],
        "one question a database": [group[-1] for group in groups[:count]],
    }
    return {
        name: [f"Tables:\n{schemas[one['db_id']]}\nWrite a SQLite query: {one['question']}" for one in examples]
        for name, examples in chosen.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="fp32", choices=["fp32", "bf16"])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--prompts", type=int, default=12)
    # Two batches, so that sorting by length spares the peer padding too.
    parser.add_argument("--batch-size", type=int, default=6)
    arguments = parser.parse_args()
    python = variable("TEXTSQL_TORCH_PYTHON", "a Python that has torch and transformers")
    texts = workloads(arguments.prompts)
    job = {
        "Model": arguments.model,
        "Hardware": {"Device": arguments.device, "DType": arguments.dtype, "Threads": arguments.threads},
        "Options": {"MaxTokens": 64, "BatchSize": arguments.batch_size},
        "Workloads": list(texts.values()),
    }
    with tempfile.TemporaryDirectory() as folder:
        path, program = Path(folder, "job.json"), Path(folder, "generate")
        path.write_text(json.dumps(job))
        run("go", "build", "-o", program, "./bench/generate", folder=ROOT)
        peer = run(python, ROOT / "bench" / "peers" / "decoder_generate.py", path)
        ours = run(program, path)
    rows = []
    for name, our, their in zip(texts, json.loads(ours.stdout), json.loads(peer.stdout), strict=True):
        same = sum(a == b for a, b in zip(our["Answers"], their["Answers"], strict=True))
        # In bf16 a near tie may fall the other way.
        require(same == len(their["Answers"]) or arguments.dtype == "bf16", f"{name}: only {same} answers are the same")
        ratios = [f"{their[unit] / our[unit]:.1f}x" for unit in ("Seconds", "CPUSeconds")]
        rows.append([name, f"{same} of {len(their['Answers'])}", f"{our['Seconds']:.1f} s", f"{their['Seconds']:.1f} s", *ratios])
    print_table(["Prompts", "Same answers", "textsql", "transformers", "Speed-up", "In CPU time"], rows)
    print(f"Peak memory: textsql {ours.peak_megabytes:.0f} MB, transformers {peer.peak_megabytes:.0f} MB.")


if __name__ == "__main__":
    main()
