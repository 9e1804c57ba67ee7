"""Counts a linker's figures with plain sets: the arguments are its lists, the tables file and a run's examples."""

import json
import sys
from pathlib import Path

lists, databases = (json.loads(Path(path).read_text()) for path in sys.argv[1:3])
examples = [json.loads(line) for line in Path(sys.argv[3]).read_text().splitlines()]
schemas = {
    database["db_id"]: {
        f"{database['table_names_original'][table]}.{name}".lower() for table, name in database["column_names_original"][1:]
    }
    for database in databases
}
kept = [{name.replace("`", "").lower() for name in entry["columns"]} for entry in lists]
schema = [schemas[example["db_id"]] for example in examples]
gold = [set(example["gold_links"]) & columns for example, columns in zip(examples, schema, strict=True)]
hits = sum(len(a & b) for a, b in zip(kept, gold, strict=True))
missed = [sorted(b - a) for a, b in zip(kept, gold, strict=True)]
scores = {
    "link_precision": hits / sum(map(len, kept)),
    "link_recall": hits / sum(map(len, gold)),
    "no_column_missed": missed.count([]) / len(missed),
    "schema_kept": sum(len(a & b) / len(b) for a, b in zip(kept, schema, strict=True)) / len(kept),
}
print(json.dumps({"scores": scores, "missed": missed}))
