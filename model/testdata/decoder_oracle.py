"""What transformers and peft compute for the cases of oracle_test.go: JSON in, JSON out."""

import json
import sys
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM


def answer(case: dict[str, Any]) -> dict[str, Any]:
    base = AutoModelForCausalLM.from_pretrained(case["Model"], dtype=torch.float32)
    model = PeftModel.from_pretrained(base, case["Adapter"], is_trainable=True).eval()
    tokens = torch.tensor([case["Tokens"]])
    length = tokens.shape[1]
    mask = torch.tensor(case["Mask"]).reshape(1, 1, length, length).float().log()
    positions = torch.tensor([case["Positions"]])
    logits = model(tokens, attention_mask=mask, position_ids=positions).logits[0, case["Rows"]]
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(case["Targets"]), reduction="sum")
    loss.backward()
    gradients = {
        name.replace(".default", ""): parameter.grad.flatten()[:64].tolist()
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }
    merged = AutoModelForCausalLM.from_pretrained(case["Merged"]) if case["Merged"] else model.merge_and_unload()

    def generate(prompt: list[int], beams: int) -> list[int]:
        inputs = torch.tensor([prompt])
        output = merged.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=case["MaxTokens"],
            do_sample=False,
            num_beams=beams,
            eos_token_id=case["Stop"],
            pad_token_id=case["Stop"][0],
        )
        return [token for token in output[0, len(prompt) :].tolist() if token not in case["Stop"]]

    return {
        "Logits": logits[:, :2000].flatten().tolist(),
        "Loss": loss.item(),
        "Gradients": gradients,
        "Answers": [[generate(prompt, beams) for prompt in case["Prompts"]] for beams in case["Beams"]],
    }


json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
