"""Prints what the Python libraries make of texts: JSON in on stdin, JSON out."""

import itertools
import json
import sys

import tokenizers

request = json.load(sys.stdin)
tokenizer = tokenizers.Tokenizer.from_file(request["file"])
tokenizer.no_padding()
tokenizer.no_truncation()

answers = []
for text in request["texts"]:
    positions = [0, *itertools.accumulate(len(character.encode()) for character in text)]
    tokenizer.encode_special_tokens = False
    encoding = tokenizer.encode(text, add_special_tokens=False)
    wrapped = tokenizer.encode(text).ids
    tokenizer.encode_special_tokens = True
    answers.append(
        {
            "ids": encoding.ids,
            "offsets": [{"start": positions[start], "end": positions[end]} for start, end in encoding.offsets],
            "text_ids": tokenizer.encode(text, add_special_tokens=False).ids,
            "wrapped": wrapped,
            "decoded": tokenizer.decode(wrapped, skip_special_tokens=False),
            "decoded_half": tokenizer.decode(wrapped[len(wrapped) // 2 :]),
        }
    )
json.dump(answers, sys.stdout)
