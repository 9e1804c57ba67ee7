"""JOLT-SQL's loss in transformers and peft, as one masked pass over the whole sequence: JSON in, JSON out."""

import json
import sys

import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

case = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(case["model"])
base = AutoModelForCausalLM.from_pretrained(case["model"], dtype=torch.float32)
model = PeftModel.from_pretrained(base, case["adapter"], is_trainable=True).eval()
head = load_file(case["adapter"] + "/jolt_head.safetensors")["head.weight"].requires_grad_()

messages = [{"role": "user", "content": case["user"]}, {"role": "assistant", "content": case["sql"]}]
prompt = tokenizer.encode(tokenizer.apply_chat_template(messages[:1], tokenize=False, add_generation_prompt=True))
whole = tokenizer.encode(tokenizer.apply_chat_template(messages, tokenize=False).rstrip("\n"))
tokens = torch.tensor(whole[:-1])
mask = torch.tensor(case["mask"]).reshape(1, 1, len(tokens), len(tokens)).float().log()
output = model(tokens[None], attention_mask=mask, output_hidden_states=True, logits_to_keep=len(whole) - len(prompt))

markers = (output.hidden_states[-1][0, tokens == tokenizer.convert_tokens_to_ids("<|endoftext|>")] @ head.T)[:, 0]
link = torch.nn.functional.binary_cross_entropy_with_logits(markers, torch.tensor(case["labels"]).float())
sql = torch.nn.functional.cross_entropy(output.logits[0], torch.tensor(whole[len(prompt) :]))
(link + sql).backward()
trained = {name.replace(".default", ""): weight for name, weight in model.named_parameters() if weight.requires_grad}
gradients = {name: weight.grad.flatten()[:256].tolist() for name, weight in {**trained, "head.weight": head}.items()}

pruned = torch.tensor([case["pruned"]])
answer = model.merge_and_unload().generate(
    pruned, attention_mask=torch.ones_like(pruned), max_new_tokens=case["answer_tokens"], do_sample=False
)
reply = {
    "Prompt": whole,
    "Probabilities": markers.sigmoid().tolist(),
    "Losses": [link.item(), sql.item()],
    "Gradients": gradients,
    "Answer": [token for token in answer[0, pruned.shape[1] :].tolist() if token != tokenizer.eos_token_id],
}
json.dump(reply, sys.stdout)
