import re
import subprocess
import sys

from conftest import EXAMPLES, PATIENCE


def test_the_manuals_examples_run_in_order(monkeypatch):
    page = EXAMPLES.parent / "docs/python-package.md"
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    assert blocks
    monkeypatch.chdir(EXAMPLES.parent)
    names = {}
    for block in blocks:
        exec(block, names)


def test_the_agent_guides_program_prints_what_the_guide_shows(tmp_path):
    page = (EXAMPLES.parent / "docs/guides/agent-sandbox.md").read_text(encoding="utf-8")
    [program] = re.findall(r"^```python\n(# agent\.py\n.*?)^```", page, re.MULTILINE | re.DOTALL)
    [shown] = re.findall(r"^\$ python agent\.py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "agent.py").write_text(program, encoding="utf-8")

    printed = subprocess.check_output([sys.executable, "agent.py"], cwd=tmp_path, text=True, timeout=PATIENCE)
    assert printed == shown
