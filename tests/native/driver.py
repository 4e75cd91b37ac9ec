"""Calls the `main` of a case on native Python."""

import asyncio
import inspect
import json
import runpy
import sys

sys.stderr = sys.stdout
try:
    result = runpy.run_path(sys.argv[1], run_name="step")["main"](**json.loads(sys.argv[2]))
    outcome = {"result": asyncio.run(result) if inspect.iscoroutine(result) else result}
except BaseException as error:
    outcome = {"error": type(error).__name__}
sys.set_int_max_str_digits(0)
print(f"\0{json.dumps(outcome, default=str)}", end="")
