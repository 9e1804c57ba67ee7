"""Trains small tokenizers with the components of other model families, into the folder given."""

import json
import pathlib
import sys

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

folder = pathlib.Path(sys.argv[1])
texts = json.load(sys.stdin)
LLAMA = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
START = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])


def byte_level(patterns: list[str], **options: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(**options))
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [*splits, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    )
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=alphabet, special_tokens=["<s>", "</s>"], show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def byte_fallback() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    entries = ["<s>", "</s>", "<unk>", *(f"<0x{value:02X}>" for value in range(256))]
    tokenizer.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=900, limit_alphabet=80, special_tokens=entries, show_progress=False)
    )
    definition = json.loads(tokenizer.to_str())
    del definition["added_tokens"][3:]
    tokenizer = Tokenizer.from_str(json.dumps(definition))
    tokenizer.post_processor = START
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return tokenizer


def save(name: str, tokenizer: Tokenizer) -> None:
    (folder / name).mkdir()
    tokenizer.save(str(folder / name / "tokenizer.json"))


qwen = byte_level([LLAMA.replace("{1,3}", "")])
qwen.normalizer = normalizers.NFC()
qwen.add_special_tokens(["<|endoftext|>", "<|im_start|>"])
qwen.add_tokens([AddedToken("<tool_call>", normalized=False)])
save("qwen2", qwen)

llama3 = byte_level([LLAMA], ignore_merges=True)
llama3.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), START])
save("llama3", llama3)

other = byte_level([r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+(?!\d)"])
other.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
other.add_tokens([AddedToken("name", single_word=True), AddedToken("[MASK]", lstrip=True, rstrip=True, normalized=False)])
save("other-patterns", other)

roberta = byte_level([LLAMA])
roberta.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
roberta.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
save("roberta", roberta)

llama2 = byte_fallback()
llama2.pre_tokenizer = None
llama2.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
save("llama2", llama2)

mistral = byte_fallback()
mistral.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
save("mistral", mistral)
