import json
import tracemalloc


def main():
    text = json.dumps([[f"text {number}"] for number in range(2000)])
    tracemalloc.start()
    kept = json.loads(text)
    while_kept, _ = tracemalloc.get_traced_memory()
    del kept
    afterwards, _ = tracemalloc.get_traced_memory()
    return [while_kept > 100_000, afterwards < 20_000]
