"""Prints what transformers computes for a T5: a request in on stdin, JSON out."""

import json
import sys

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import T5ForConditionalGeneration

request = json.load(sys.stdin)
model, report = T5ForConditionalGeneration.from_pretrained(request["model"], output_loading_info=True)
assert not any(report.values()), report
inputs = pad_sequence([torch.tensor(row) for row in request["inputs"]], batch_first=True)
labels = pad_sequence([torch.tensor(row) for row in request["targets"]], batch_first=True, padding_value=-100)
output = model(input_ids=inputs, attention_mask=inputs != 0, labels=labels)
output.loss.backward()


def generate(beams: int) -> list[list[int]]:
    rows = model.generate(
        input_ids=inputs, attention_mask=inputs != 0, max_new_tokens=request["max_tokens"], num_beams=beams
    ).tolist()
    return [row[1 : row.index(1) if 1 in row else None] for row in rows]


def sample(tensor: torch.Tensor) -> list[float]:
    return list(tensor.flatten()[:: request["stride"]].tolist())


json.dump(
    {
        "loss": output.loss.item(),
        "logits": sample(output.logits[labels != -100]),
        "gradients": {name: sample(parameter.grad) for name, parameter in model.named_parameters()},
        "greedy": generate(1),
        "beams": generate(3),
    },
    sys.stdout,
)
