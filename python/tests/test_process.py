"""Threads, cancelling, signals, forks, exits and the command."""

import asyncio
import gc
import importlib.metadata
import importlib.resources
import signal
import subprocess
import sysconfig
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import PATIENCE, wait_until

import stepbox
from stepbox import Sandbox

# Says that it has begun, and then runs for as long as the file `go` is there.
SPIN = "import os\nopen('/s/begun', 'w').close()\nwhile os.path.exists('/s/go'): pass\n'ended'"
ENDLESS = {"timeout": "1h", "fuel": 10**18}


@pytest.fixture
def signs(tmp_path):
    (tmp_path / "go").touch()
    return tmp_path


@pytest.mark.parametrize("on_event", [None, print])
def test_threads_share_a_sandbox(on_event):
    sandbox = Sandbox(on_event=on_event)
    step = sandbox.prepare("n * 2")
    with ThreadPoolExecutor(8) as pool:
        sums = pool.map(lambda n: step.run({"n": n}).unwrap() + sandbox.run("n", {"n": n}).unwrap(), range(200))
        assert list(sums) == list(range(0, 600, 3))


def test_a_blocking_run_lets_other_threads_work(signs):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(Sandbox(mounts=[f"{signs}:/s:rw"]).run, SPIN)
        wait_until((signs / "begun").exists)
        (signs / "go").unlink()
        assert running.result().unwrap() == "ended"


def test_cancelling_the_task_cancels_the_run():
    async def scenario():
        begun, cancelled = asyncio.Event(), asyncio.Event()

        async def hang():
            begun.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        sandbox = Sandbox(tools=[hang])
        task = asyncio.create_task(sandbox.run_async("await tools.hang()"))
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await cancelled.wait()
        return await sandbox.run_async("42")

    assert asyncio.run(asyncio.wait_for(scenario(), PATIENCE)).unwrap() == 42


def test_a_cancelled_step_stops_computing(signs):
    def holds_the_file():
        return any(link.resolve() == signs / "held" for link in Path("/proc/self/fd").glob("*"))

    async def scenario():
        sandbox = Sandbox(mounts=[f"{signs}:/s:rw"], **ENDLESS)
        task = asyncio.create_task(sandbox.run_async("held = open('/s/held', 'w')\nwhile True: pass"))
        await asyncio.to_thread(wait_until, holds_the_file)
        task.cancel()
        await asyncio.to_thread(wait_until, lambda: not holds_the_file())

    if not Path("/proc/self/fd").exists():
        pytest.skip("it needs /proc")
    asyncio.run(scenario())


@pytest.mark.parametrize(
    "call", ["sandbox.run(code)", "sandbox.run(code, on_event=print)", "asyncio.run(sandbox.run_async(code))"]
)
def test_ctrl_c_interrupts_a_run(spawn, signs, call):
    program = f"""
        import asyncio, signal, stepbox
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sandbox, code = stepbox.Sandbox(mounts=[{f"{signs}:/s:rw"!r}], **{ENDLESS}), {SPIN!r}
        try:
            {call}
        except KeyboardInterrupt:
            print(sandbox.run("6 * 7").unwrap())
    """
    child = spawn(program=program)
    wait_until((signs / "begun").exists)
    child.send_signal(signal.SIGINT)
    assert (child.communicate(timeout=PATIENCE)[0], child.returncode) == ("42\n", 0)


def test_ctrl_c_in_a_listener_is_not_lost():
    def interrupted(event):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Sandbox(on_event=interrupted).run("print('a')\nwhile True: pass")


def test_a_sandbox_in_a_cycle_with_its_callbacks_is_collected():
    class Agent:
        def __init__(self):
            self.sandbox = Sandbox(tools=[self.plain, self.awaited], approve=self.approve, on_event=self.approve)

        def plain(self):
            return 1

        async def awaited(self):
            return 2

        def approve(self, question):
            return True

    agent, code = Agent(), "print('a')\nawait tools.plain() + await tools.awaited()"
    assert agent.sandbox.run(code).unwrap() == asyncio.run(agent.sandbox.run_async(code)).unwrap() == 3
    reference = weakref.ref(agent.sandbox)
    del agent
    wait_until(lambda: gc.collect() >= 0 and reference() is None)


def test_many_sandboxes_live_at_once():
    sandboxes = [Sandbox(seed=n) for n in range(100)]
    assert all(sandbox.run("1").unwrap() for sandbox in sandboxes)


def test_work_under_way_does_not_hold_up_the_exit(spawn, signs):
    program = f"""
        import asyncio, os, threading, time, stepbox
        begun = threading.Semaphore(0)
        def plain():
            begun.release()
            threading.Event().wait()
        async def awaited():
            begun.release()
            await asyncio.Event().wait()
        def start(code, **options):
            sandbox = stepbox.Sandbox(**options, **{ENDLESS})
            threading.Thread(target=sandbox.run, args=[code], daemon=True).start()
        start("await tools.plain()", tools=[plain])
        start("await tools.awaited()", tools=[awaited])
        start("import time\\nwhile True: print(1); time.sleep(0.001)", on_event=id)
        start({SPIN!r}, mounts=[{f"{signs}:/s:rw"!r}])
        begun.acquire(), begun.acquire()
        while not os.path.exists({str(signs / "begun")!r}):
            time.sleep(0.01)
    """
    child = spawn(program=program)
    assert (child.communicate(timeout=PATIENCE)[1], child.returncode) == ("", 0)


def test_a_forked_child_makes_its_own_sandbox(spawn):
    program = """
        import os, stepbox
        async def one():
            return 1
        old = stepbox.Sandbox(tools=[one])
        old.run("await tools.one()").unwrap()
        if os.fork() == 0:
            try:
                old.run("1")
            except RuntimeError as error:
                print("fork" in str(error), stepbox.Sandbox(tools=[one]).run("await tools.one()").unwrap(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert spawn(program=program).communicate(timeout=PATIENCE)[0] == "True 1\n"


def test_the_installed_command_runs_a_script(quotes):
    command = [
        Path(sysconfig.get_path("scripts"), "stepbox"),
        "run",
        "f/sales/list_price",
        "-a",
        "unit_price=2.5",
        "-a",
    ]
    good, bad = (subprocess.run([*command, f"units={n}"], cwd=quotes, capture_output=True, text=True) for n in (3, 0))
    assert (good.returncode, good.stdout, bad.returncode) == (0, "7.5\n", 1)
    assert "at least one unit" in bad.stderr


def test_the_module_is_the_command(spawn):
    version, wrong = spawn("-m", "stepbox", "--version"), spawn("-m", "stepbox", "nonsense")
    assert version.communicate(timeout=PATIENCE)[0] == f"stepbox {stepbox.__version__}\n"
    assert "Usage: stepbox" in wrong.communicate(timeout=PATIENCE)[1]
    assert wrong.returncode == 2


def test_ctrl_c_ends_the_command(spawn, signs):
    (signs / "spin.py").write_text(SPIN + "\ndef main(): pass")
    # A child inherits an ignored SIGINT, as under a shell's `&`, but not a handled one.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        child = spawn("-m", "stepbox", "run", signs / "spin.py", "--mount", f"{signs}:/s:rw", "--timeout", "1h")
    finally:
        signal.signal(signal.SIGINT, before)
    wait_until((signs / "begun").exists)
    child.send_signal(signal.SIGINT)
    assert "Traceback" not in child.communicate(timeout=PATIENCE)[1]
    assert child.returncode in (-signal.SIGINT, 130)


def test_the_wheel_has_its_types_and_needs_nothing():
    files = importlib.resources.files("stepbox")
    assert (files / "py.typed").is_file()
    assert (files / "_native.pyi").is_file()
    assert importlib.metadata.version("stepbox") == stepbox.__version__
    assert not importlib.metadata.requires("stepbox")


def test_the_wheel_has_the_licence_and_the_notices():
    wheel = importlib.metadata.distribution("stepbox")
    assert "Apache License" in wheel.read_text("licenses/LICENSE")
    assert "QuickJS" in wheel.read_text("licenses/NOTICE.md")
