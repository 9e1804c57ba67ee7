"""Embeds texts with sentence-transformers: a model as published, and copies of it with other pooling, which it saves."""

import json
import sys

from sentence_transformers import SentenceTransformer, models

request = json.load(sys.stdin)
model = SentenceTransformer(request["Model"], device="cpu")
reply = {request["Model"]: model.encode(request["Texts"]).tolist()}
for mode, folder in request["Folders"].items():
    model.max_seq_length = 16
    copy = SentenceTransformer(modules=[model[0], models.Pooling(model[0].auto_model.config.hidden_size, mode)], device="cpu")
    copy.save(folder, create_model_card=False)
    reply[folder] = copy.encode(request["Texts"]).tolist()
json.dump(reply, sys.stdout)
