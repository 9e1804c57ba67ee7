"""Times schema-less training and generation against transformers, in fp32 on MIMICSQL dev questions.

Run it with a Python that has PyTorch and transformers. Both sides read the same pairs, and must
agree on the first loss and on the generated text. Loading and the first update are not timed.
"""

import argparse
import csv
import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from common import BINARY, data, print_table, require, run
from transformers import AutoTokenizer, LogitsProcessorList, T5ForConditionalGeneration

MODEL = "google/flan-t5-small"
DEV = ("mimicsql", "mimicsql_natural_v2", "dev.json")
PAPER_LENGTH = 1024
GENERATION_BATCH = 32


@dataclass
class Case:
    name: str
    preset: str
    batch: int
    steps: int
    pad_to: int | None = None
    # The default preset scores fewer tokens, so its loss is another quantity.
    same_loss: bool = True


CASES = [
    Case("Training: the paper's recipe, padded to 1,024, batch 1", "paper", 1, 2, PAPER_LENGTH),
    Case("Training: the paper's targets, dynamic padding, batch 8", "paper", 8, 3),
    Case("Training: default preset; the same short targets, dynamic padding, batch 8", "default", 8, 3, same_loss=False),
]


def write_sample(path: Path, count: int) -> Path:
    """Takes questions at even distances, since the file is grouped by kind."""
    lines = data(*DEV).read_text().splitlines(keepends=True)
    distance = len(lines) // count
    path.write_text("".join(lines[distance // 2 :: distance][:count]))
    return path


def export_pairs(questions: Path, preset: str) -> list[dict[str, str]]:
    path = questions.with_suffix(".csv")
    run(BINARY, "train", "schemaless", questions, "--model", MODEL, "--preset", preset, "--export-csv", path)
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def train_ours(questions: Path, case: Case, out: Path) -> tuple[float, float]:
    """Returns the first loss and the seconds of an update. The questions make one batch."""
    run(
        *(BINARY, "train", "schemaless", questions, "--model", MODEL, "--preset", case.preset, "--out", out, "--restart"),
        *("--batch-size", case.batch, "--epochs", case.steps, "--dropout", 0, "--augment=false", "--validation", 0),
        *("--device", "cpu", "--dtype", "fp32"),
    )
    log = [json.loads(line) for line in (out / "log.jsonl").read_text().splitlines()]
    return log[0]["loss"], (log[-1]["seconds"] - log[0]["seconds"]) / (case.steps - 1)


def train_peer(pairs: Sequence[dict[str, str]], case: Case) -> tuple[float, float]:
    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
    model: Any = T5ForConditionalGeneration.from_pretrained(MODEL, dropout_rate=0.0)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5, weight_decay=0.0, fused=True)
    batch = tokenizer(
        [pair["text"] for pair in pairs],
        text_target=[pair["sql"] for pair in pairs],
        padding="max_length" if case.pad_to else True,
        max_length=case.pad_to,
        return_tensors="pt",
    )
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    losses, ends = [], []
    for _ in range(case.steps):
        loss = model(**batch, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        ends.append(time.perf_counter())
    return losses[0], (ends[-1] - ends[0]) / (case.steps - 1)


def generate_ours(questions: Path, model: Path) -> tuple[list[str], list[str | None], float]:
    """Returns the model's inputs, its texts, None for one that never ends, and the seconds, which include restoring the SQL."""
    out = questions.with_suffix(".jsonl")
    run(
        *(BINARY, "predict", questions, "--method", "schemaless", "--model", model, "--out", out),
        *("--beams", 1, "--no-guide", "--batch-size", GENERATION_BATCH, "--device", "cpu", "--dtype", "fp32"),
    )
    answers = [json.loads(line) for line in out.read_text().splitlines()]
    candidates = [answer["details"]["candidates"] for answer in answers]
    texts = [found[0]["text"] if found else None for found in candidates]
    return [answer["details"]["input"] for answer in answers], texts, sum(answer["seconds"] for answer in answers)


def generate_peer(inputs: Sequence[str], folder: Path) -> tuple[list[str | None], float]:
    """Gets the same help as textsql: batches of like length, and the same allowed tokens."""
    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    model: Any = T5ForConditionalGeneration.from_pretrained(folder)
    settings = json.loads((folder / "schemaless.json").read_text())
    texts: list[str | None] = [None] * len(inputs)
    start = time.perf_counter()
    order = sorted(range(len(inputs)), key=lambda index: len(inputs[index]))
    for first in range(0, len(order), GENERATION_BATCH):
        indices = order[first : first + GENERATION_BATCH]
        batch = tokenizer([inputs[index] for index in indices], padding=True, return_tensors="pt")
        mask = torch.full((len(indices), model.config.vocab_size), -torch.inf).scatter(1, batch["input_ids"], 0.0)
        mask[:, settings.get("vocabulary", slice(None))] = 0.0
        restrict = LogitsProcessorList([lambda _, scores, mask=mask: scores + mask])
        rows = model.generate(**batch, max_new_tokens=settings["answer_tokens"], logits_processor=restrict)
        for index, row in zip(indices, rows.tolist(), strict=True):
            if tokenizer.eos_token_id in row:
                texts[index] = tokenizer.decode(row, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return texts, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model tuned on MIMICSQL, for generation (default: tune one for 20 updates)")
    model = parser.parse_args().model
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for case in CASES:
            questions = write_sample(folder / "batch.json", case.batch)
            our_loss, ours = train_ours(questions, case, folder / "run")
            peer_loss, peer = train_peer(export_pairs(questions, case.preset), case)
            require(
                not case.same_loss or abs(our_loss - peer_loss) < 1e-3, f"{case.name}: the losses are {our_loss} and {peer_loss}"
            )
            rows.append((case.name, case.batch / ours, case.batch / peer))

        if model is None:
            model = folder / "tuned"
            run(BINARY, "train", "schemaless", data(*DEV), "--model", MODEL, "--out", model, "--max-steps", 20, "--validation", 0)
        questions = write_sample(folder / "questions.json", 3 * GENERATION_BATCH)
        inputs, our_texts, ours = generate_ours(questions, model)
        peer_texts, peer = generate_peer(inputs, model)
        require(our_texts == peer_texts, "the generated texts differ")
        rows.append((f"Greedy generation, batch {GENERATION_BATCH}", len(our_texts) / ours, len(peer_texts) / peer))
    print_table(
        ["Examples a second", "textsql", "transformers", "Ratio"],
        [(name, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.1f}") for name, ours, peer in rows],
    )


if __name__ == "__main__":
    main()
