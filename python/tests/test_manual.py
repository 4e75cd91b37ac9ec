import re

from conftest import EXAMPLES


def test_the_manuals_examples_run_in_order(monkeypatch):
    page = EXAMPLES.parent / "docs/python-package.md"
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    assert blocks
    monkeypatch.chdir(EXAMPLES.parent)
    names = {}
    for block in blocks:
        exec(block, names)
