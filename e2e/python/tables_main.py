"""Runs the functions of the `tables` package on request: a line of JSON in, and a line of JSON out."""

import importlib
import json
import sys
import traceback
from datetime import date, datetime, timezone
from decimal import Decimal


def plain(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(timezone.utc).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return str(value)
    raise TypeError(f"{type(value)} has no JSON")


def answer(request: dict) -> str:
    module, name = request["name"].split(".")
    try:
        function = getattr(importlib.import_module(f"tables.{module}"), name)
        return json.dumps({"result": function(**request["arguments"])}, default=plain)
    except Exception:
        return json.dumps({"failure": traceback.format_exc()})


for line in sys.stdin:
    print(f"answer {answer(json.loads(line))}", flush=True)
