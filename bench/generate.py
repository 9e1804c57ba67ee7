"""Greedy generation on Spider dev, free and guided, against transformers' batched generate at equal precision and batch size."""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, data, print_table, require, run, variable


def read_schemas() -> dict[str, Any]:
    """Returns Spider's schemas in the form of dataset.Schema."""
    schemas = {}
    for schema in json.loads(data("spider", "tables.json").read_text()):
        tables = [
            {"name": table, "columns": [{"name": name} for owner, name in schema["column_names_original"] if owner == index]}
            for index, table in enumerate(schema["table_names_original"])
        ]
        schemas[schema["db_id"]] = {"tables": tables}
    return schemas


def prompt(schema: Any, question: str) -> str:
    tables = "".join(f"{table['name']}({', '.join(one['name'] for one in table['columns'])})\n" for table in schema["tables"])
    return f"Tables:\n{tables}\nWrite a SQLite query: {question}"


def workloads(count: int) -> dict[str, list[Any]]:
    examples = json.loads(data("spider", "dev.json").read_text())
    return {"the first of dev": examples[:count], "spread over dev": examples[:: len(examples) // count][:count]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="fp32", choices=["fp32", "bf16"])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--prompts", type=int, default=100)
    parser.add_argument("--max-new-tokens", type=int, default=64)
    parser.add_argument("--batch-size", type=int, default=32)
    arguments = parser.parse_args()
    python = variable("TEXTSQL_TORCH_PYTHON", "a Python that has torch and transformers")
    schemas, chosen = read_schemas(), workloads(arguments.prompts)
    job = {
        "Model": arguments.model,
        "Hardware": {"Device": arguments.device, "DType": arguments.dtype, "Threads": arguments.threads},
        "Options": {"MaxTokens": arguments.max_new_tokens, "BatchSize": arguments.batch_size},
        "Opening": "SELECT",
        "Workloads": [[prompt(schemas[one["db_id"]], one["question"]) for one in examples] for examples in chosen.values()],
        "Schemas": [[schemas[one["db_id"]] for one in examples] for examples in chosen.values()],
    }
    with tempfile.TemporaryDirectory() as folder:
        path, program = Path(folder, "job.json"), Path(folder, "generate")
        path.write_text(json.dumps(job))
        run("go", "build", "-o", program, "./bench/generate", folder=ROOT)
        peer = run(python, ROOT / "bench" / "peers" / "decoder_generate.py", path)
        ours = run(program, path)
    rows = []
    for name, both, their in zip(chosen, json.loads(ours.stdout), json.loads(peer.stdout), strict=True):
        for kind, our in both.items():
            same = sum(a == b for a, b in zip(our["Answers"], their["Answers"], strict=True))
            # In bf16 a near tie may fall the other way.
            exact = kind == "free" and arguments.dtype == "fp32"
            require(same == arguments.prompts or not exact, f"{name}: only {same} answers are the same")
            ratios = [f"{their[unit] / our[unit]:.1f}x" for unit in ("Seconds", "CPUSeconds")]
            times = [f"{side['Seconds']:.1f} s" for side in (our, their)]
            rows.append([name, kind, str(same), str(our["Running"]), *times, *ratios])
    print_table(["Prompts", "Guide", "Same answers", "Run", "textsql", "transformers", "Speed-up", "In CPU time"], rows)
    print(f"Peak memory: textsql {ours.peak_megabytes:.0f} MB, transformers {peer.peak_megabytes:.0f} MB.")


if __name__ == "__main__":
    main()
