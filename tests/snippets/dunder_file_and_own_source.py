import inspect
import json
import os
from pathlib import Path

BASE_DIR = Path(__file__).resolve().parent
OUTPUT_DIR = os.path.join(os.path.dirname(os.path.abspath(__file__)), "output")


def area(width: float, height: float = 1.0) -> float:
    return width * height


os.makedirs(OUTPUT_DIR, exist_ok=True)
target = BASE_DIR / "output" / "result.json"
target.write_text(json.dumps({"area": area(3, 4)}))
print("Saved", target.relative_to(BASE_DIR), target.read_text())
print(inspect.signature(area))
print(inspect.getsource(area))
