"""Compiles snippets with real SQLAlchemy, for SQLite unless a snippet names another dialect.

Reads {"modules": {id: class definitions}, "snippets": [{"db_id", "code", "dialect"}]} from standard input,
and writes a list of {"sql"} or {"error"}. The code is executed, so it must be trusted.
"""

import json
import sys
import textwrap
import types
import warnings
from typing import Any

from sqlalchemy.dialects import mssql, oracle, sqlite
from sqlalchemy.orm import Session

DIALECTS = {"": sqlite.dialect(), "sqlserver": mssql.dialect(), "oracle": oracle.dialect()}


def load(definitions: str) -> dict[str, Any]:
    module = types.ModuleType(f"classes_{len(sys.modules)}")
    sys.modules[module.__name__] = module
    exec(definitions, vars(module))  # noqa: S102
    module.Base.registry.configure()
    return {"session": Session(), **vars(module)}


def compile_snippet(classes: dict[str, Any], code: str, dialect: str) -> dict[str, str]:
    names = dict(classes)
    try:
        exec(textwrap.dedent(code), names)  # noqa: S102
        statement = getattr(names["stmt"], "statement", names["stmt"])
        return {"sql": str(statement.compile(dialect=DIALECTS[dialect], compile_kwargs={"literal_binds": True}))}
    except Exception as error:  # noqa: BLE001 (any refusal is a verdict)
        return {"error": f"{type(error).__name__}: {error}"}


def main() -> None:
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    modules = {name: load(definitions) for name, definitions in request["modules"].items()}
    json.dump([compile_snippet(modules[one["db_id"]], one["code"], one["dialect"]) for one in request["snippets"]], sys.stdout)


if __name__ == "__main__":
    main()
