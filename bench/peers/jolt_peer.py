"""JOLT-SQL in transformers and peft, on the rows of `textsql labels`: a job in, its times and results out, as JSON."""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer

job = json.loads(sys.argv[1])
device, dtype = job["device"], {"fp32": torch.float32, "bf16": torch.bfloat16}[job["dtype"]]
torch.set_num_threads(job["threads"])
torch.backends.cuda.enable_cudnn_sdp(False)  # It builds a plan for each new length.
tokenizer = AutoTokenizer.from_pretrained(job["model"])


@dataclass
class Example:
    row: dict[str, Any]
    prompt: list[int]
    target: list[int]
    offset: int  # of the row's ids in the prompt

    @property
    def markers(self) -> list[int]:
        return [self.offset + position for position in self.row["marker_positions"]]

    def kept(self, items: set[str], length: int) -> torch.Tensor:
        """Says for each token whether it stays when the schema is pruned to the items."""
        keep, tables = torch.ones(length, dtype=torch.bool), {item.split(".")[0] for item in items}
        for span in self.row["token_spans"]:
            table = span["name"].split(".")[0]
            stays = span["name"] in items or table in items if span["kind"] == "column" else table in tables
            keep[self.offset + span["start"] : self.offset + span["end"]] = stays
        keep[self.markers] = False
        return keep

    def mask(self, length: int, items: set[str] | None = None) -> torch.Tensor:
        start = self.offset + self.row["token_spans"][0]["start"] - len(tokenizer.encode("<schema>\n"))
        visible = torch.ones(length, length, dtype=torch.bool).tril()
        visible[start : self.end, : self.end] = True
        visible[:, self.markers] = False
        visible[self.markers, : self.end] = True
        if items is not None:
            visible[self.end :] &= self.kept(items, length)
        return visible.to(device, dtype).log()[None]

    @property
    def end(self) -> int:
        return self.offset + len(self.row["input_ids"])

    @property
    def length(self) -> int:
        """The last token of the target is only predicted."""
        return len(self.prompt) + len(self.target) - 1


def read_examples() -> list[Example]:
    frame = tokenizer.apply_chat_template([{"role": "user", "content": "@"}], tokenize=False, add_generation_prompt=True)
    before, after = (tokenizer.encode(part) for part in frame.split("@"))
    rows = [json.loads(line) for line in Path(job["rows"]).read_text().splitlines()]
    ending = [tokenizer.eos_token_id]
    return [
        Example(row, before + row["input_ids"] + after, tokenizer.encode(row["sql"].strip()) + ending, len(before))
        for row in rows
    ]


def now() -> float:
    if device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter()


def batches(lengths: list[int]) -> list[list[int]]:
    order = sorted(range(len(lengths)), key=lambda index: lengths[index])
    return [order[start : start + job["batch_size"]] for start in range(0, len(order), job["batch_size"])]


def final_states(decoder: Any, examples: list[Example], length: int, selective: bool = False) -> Any:
    """Runs the examples' first tokens, padded on the right, where no real token looks."""
    tokens = torch.tensor([(one.prompt + one.target + [0] * length)[:length] for one in examples], device=device)
    masks = torch.stack([one.mask(length, set(one.row["links"]) if selective else None) for one in examples])
    return decoder(tokens, attention_mask=masks, use_cache=False).last_hidden_state


def train(base: Any, examples: list[Example]) -> dict[str, Any]:
    """Every update holds all the examples. The paper's recipe recomputes activations and scores every row."""
    model = get_peft_model(base, LoraConfig(r=64, lora_alpha=512, lora_dropout=0.08, target_modules="all-linear"))
    if job["paper"]:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    head = torch.nn.Linear(base.config.hidden_size, 1, bias=False, device=device)
    parameters = [weight for weight in (*model.parameters(), head.weight) if weight.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=1.8e-5, weight_decay=1e-4, fused=True)
    targets, steps = sum(len(example.target) for example in examples), []

    @torch.no_grad()
    def weigh_noise(batch: list[Example]) -> float:
        """The first epoch's extra pass, and its time. At beta 0 no noise is drawn from its result."""
        started = now()
        model.eval()
        length = max(one.length if job["paper"] else one.end for one in batch)
        for example, states in zip(batch, final_states(base.model, batch, length), strict=True):
            head(states[example.markers].float()).sigmoid().tolist()
        model.train()
        return now() - started

    def losses(batch: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        links, answers = [], []
        for example, states in zip(batch, final_states(base.model, batch, batch[-1].length, selective=True), strict=True):
            labels = torch.tensor(example.row["labels"], device=device).float()
            links.append(functional.binary_cross_entropy_with_logits(head(states[example.markers].float())[:, 0].float(), labels))
            answers.append((base.lm_head(states) if job["paper"] else states)[len(example.prompt) - 1 : example.length])
        logits = torch.cat(answers) if job["paper"] else base.lm_head(torch.cat(answers))
        wanted = torch.tensor([token for example in batch for token in example.target], device=device)
        return torch.stack(links).sum() / len(examples), functional.cross_entropy(logits.float(), wanted, reduction="sum") / targets

    for _ in range(job["steps"]):
        started, extra, sql_loss = now(), 0.0, 0.0
        for indices in batches([example.length for example in examples]):
            batch = [examples[index] for index in indices]
            with torch.autocast(device, dtype, enabled=dtype != torch.float32):
                extra += weigh_noise(batch)
            with torch.autocast(device, dtype, enabled=dtype != torch.float32):
                link, sql = losses(batch)
            (link + sql).backward()
            sql_loss += sql.item()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        steps.append({"seconds": now() - started, "extra_seconds": extra, "sql_loss": sql_loss})
    return {"steps": steps}


@torch.inference_mode()
def predict(base: Any, examples: list[Example]) -> dict[str, Any]:
    """Both stages run in batches of like length."""
    model = PeftModel.from_pretrained(base, job["adapter"]).merge_and_unload().eval()
    head = load_file(job["adapter"] + "/jolt_head.safetensors")["head.weight"].to(device)
    started, answers = now(), [dict[str, Any]() for _ in examples]
    for batch in batches([example.end for example in examples]):
        batch_states = final_states(model.model, [examples[index] for index in batch], examples[batch[-1]].end)
        for index, states in zip(batch, batch_states, strict=True):
            scores = (states[examples[index].markers].float() @ head.T)[:, 0].sigmoid().tolist()
            answers[index]["link_scores"] = dict(zip(examples[index].row["items"], scores, strict=True))
    linked = now()

    # The head is barely trained, so the threshold is put where about the paper's share of the items passes.
    ranked = sorted(score for answer in answers for score in answer["link_scores"].values())
    threshold = (ranked[-len(ranked) // 8] + ranked[-len(ranked) // 8 - 1]) / 2
    prompts = []
    for example, answer in zip(examples, answers, strict=True):
        least = min(threshold, max(answer["link_scores"].values()))
        keep = example.kept({item for item, score in answer["link_scores"].items() if score >= least}, len(example.prompt))
        prompts.append(torch.tensor(example.prompt)[keep].tolist())
    for batch in batches([len(prompt) for prompt in prompts]):
        inputs = tokenizer.pad({"input_ids": [prompts[index] for index in batch]}, padding_side="left", return_tensors="pt").to(
            device
        )
        end = tokenizer.eos_token_id
        output = model.generate(
            **inputs, max_new_tokens=job["max_new_tokens"], do_sample=False, eos_token_id=end, pad_token_id=end
        )
        for index, written in zip(batch, output[:, inputs["input_ids"].shape[1] :].tolist(), strict=True):
            answers[index]["completion_tokens"] = (written + [end]).index(end)
            answers[index]["prompt_tokens"] = len(examples[index].prompt) + len(prompts[index])
    return {"link_seconds": linked - started, "generation_seconds": now() - linked, "threshold": threshold, "answers": answers}


loaded = AutoModelForCausalLM.from_pretrained(job["model"], dtype=dtype, device_map=device)
json.dump((predict if "adapter" in job else train)(loaded, read_examples()), sys.stdout)
