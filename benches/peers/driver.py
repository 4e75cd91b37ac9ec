"""Times one peer that is driven from Python, and prints its median as JSON.

usage: driver.py PEER WORKLOAD SECONDS, with PEERS_DIR and STEPBOX set. `benches/compare` calls it.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

PEER, WORKLOAD, SECONDS = sys.argv[1], sys.argv[2], float(sys.argv[3])
PEERS_DIR = Path(os.environ["PEERS_DIR"])
WORKLOADS = Path(__file__).parent.parent / "workloads"
MEMORY_BYTES = 128 << 20
WARM_UP_SECONDS = 1


def read(ending: str) -> str:
    return (WORKLOADS / (WORKLOAD + ending)).read_text(encoding="utf-8")


ARGS, SOURCE = read(".args.json"), read(".py")


def measure(run: Callable[[], object]) -> None:
    """Warms up, then times `run`, checking every result."""
    expected = json.loads(read(".expected.json"))

    def sample(seconds: float) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while not times or time.perf_counter() < end:
            before = time.perf_counter()
            result = run()
            times.append(time.perf_counter() - before)
            if result != expected:
                sys.exit(f"wrong result: {result!s:.200}")
        return sorted(times)

    sample(WARM_UP_SECONDS)
    times = sample(SECONDS)
    print(json.dumps({"runs": len(times), "p50_us": times[len(times) // 2] * 1e6}))


def native() -> None:
    step: dict[str, Callable[..., object]] = {}
    exec(SOURCE, step)
    measure(lambda: json.loads(json.dumps(step["main"](**json.loads(ARGS)))))


def stepbox_package() -> None:
    sandbox = import_module("stepbox").Sandbox(timeout=30, memory=MEMORY_BYTES)
    # With a cold cache, compiling the interpreter would use up the whole warm-up.
    sandbox.run("None").unwrap()
    measure(lambda: sandbox.run(SOURCE, json.loads(ARGS)).unwrap())


def monty(**pool_options: int) -> None:
    code = f"{SOURCE}\nimport json\njson.dumps(main(**json.loads(args)))"
    with import_module("pydantic_monty").Monty(**pool_options) as pool:

        def run() -> object:
            with pool.checkout(limits={"max_feed_duration_secs": 30.0, "max_memory": MEMORY_BYTES}) as session:
                return json.loads(session.feed_run(code, inputs={"args": ARGS}))

        measure(run)


def eryx(code: str, setup: str | None = None) -> None:
    """Each run starts from a snapshot, which is made on first use and kept."""
    library = import_module("eryx")
    snapshot = PEERS_DIR / f"eryx-{zlib.crc32(f'{library.__version__} {setup}'.encode()):08x}.bin"
    if not snapshot.exists():
        print("making an eryx snapshot; this takes about a minute, and only once", file=sys.stderr)
        partial = snapshot.with_suffix(".part")
        library.SandboxFactory(imports=["json", "re"], setup_code=setup).save(str(partial))
        partial.rename(snapshot)
    limits = library.ResourceLimits(execution_timeout_ms=30_000, max_memory_bytes=MEMORY_BYTES, max_fuel=10**12)
    sandbox = library.SandboxFactory.load(str(snapshot)).create_sandbox(resource_limits=limits)
    measure(lambda: sandbox.execute(code).result)


def eryx_baked() -> None:
    steps = "".join(
        f"exec({file.read_text(encoding='utf-8')!r}, STEPS.setdefault({file.stem!r}, {{}}))\n"
        for file in sorted(WORKLOADS.glob("*.py"))
    )
    eryx(f"result = STEPS[{WORKLOAD!r}]['main'](**json.loads({ARGS!r}))", f"import json\nSTEPS = {{}}\n{steps}")


def process(command: list[str | Path], files: dict[str, str]) -> None:
    """One new process for each run, with the arguments on stdin and the result on stdout."""
    stdin = ARGS.encode()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        # Update checks and telemetry are off, and every program's cache is warm after the first run.
        env = {"HOME": folder, "DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1", "NO_COLOR": "1"}
        env["STEPBOX_CACHE_DIR"] = str(PEERS_DIR / "stepbox-cache")

        def run() -> object:
            done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, cwd=folder, env=env, check=True)
            return json.loads(done.stdout)

        measure(run)


def python_process() -> None:
    wrapper = "import json, sys\nfrom step import main\nsys.stdout.write(json.dumps(main(**json.load(sys.stdin))))\n"
    process([PEERS_DIR / "python/bin/python", "wrapper.py"], {"wrapper.py": wrapper, "step.py": SOURCE})


def javascript_process(program: str, flags: list[str], stdin: str, header: str = "") -> None:
    wrapper = f"""{header}import {{ main }} from "./step.mjs";
console.log(JSON.stringify(await main(...Object.values(JSON.parse({stdin})))));
"""
    command: list[str | Path] = [PEERS_DIR / program / "bin" / program, *flags, "wrapper.mjs"]
    process(command, {"wrapper.mjs": wrapper, "step.mjs": read(".js")})


def stepbox_process(ending: str) -> None:
    process([os.environ["STEPBOX"], "run", f"step{ending}", "--args", "-"], {f"step{ending}": read(ending)})


PEERS: dict[str, Callable[[], None]] = {
    "native-python": native,
    "stepbox-from-python": stepbox_package,
    "monty-session": monty,
    "monty-process": lambda: monty(max_checkouts_per_worker=1),
    "eryx-baked": eryx_baked,
    "eryx-factory": lambda: eryx(f"{SOURCE}\nimport json\nresult = main(**json.loads({ARGS!r}))"),
    "process-python": python_process,
    "process-bun": lambda: javascript_process("bun", ["--no-install"], "await Bun.stdin.text()"),
    "process-deno": lambda: javascript_process(
        "deno", ["run", "--no-config", "--no-remote"], "await new Response(Deno.stdin.readable).text()"
    ),
    "process-node": lambda: javascript_process(
        "node", [], 'readFileSync(0, "utf8")', 'import { readFileSync } from "node:fs";\n'
    ),
    "process-stepbox-js": lambda: stepbox_process(".js"),
    "process-stepbox-py": lambda: stepbox_process(".py"),
}

PEERS[PEER]()
