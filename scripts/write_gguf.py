"""Writes a Llama model with a SmolLM tokenizer in llama.cpp's format, for the tests' model server. Its packages have no converter."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy
from huggingface_hub import hf_hub_download
from safetensors import deserialize


def main(model: str, out: Path) -> None:
    def read(name: str) -> bytes:
        return Path(hf_hub_download(model, name)).read_bytes()

    config, tokenizer = json.loads(read("config.json")), json.loads(read("tokenizer.json"))
    partial = out.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(read("tokenizer_config.json"))["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in deserialize(read("model.safetensors")):
        if stored["dtype"] != "BF16":
            sys.exit(f"{name} is {stored['dtype']}, and only BF16 is read")
        values: Any = (numpy.frombuffer(stored["data"], numpy.uint16).astype(numpy.uint32) << 16).view(numpy.float32)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions, and transformers the two halves of a head.
            values = values.reshape(count, 2, -1, stored["shape"][1]).swapaxes(1, 2)
        # conda-forge's build has no AVX2, and without it quantised weights are slower than plain ones.
        writer.add_tensor(names.get_name(name, (".weight",)), values.reshape(stored["shape"]))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(out)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
