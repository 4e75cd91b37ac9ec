import asyncio
import json
import os
import pickle

import pytest

import stepbox
from stepbox import Record, Sandbox

SHOUT = "from pathlib import Path\nPath('out.txt').write_text(Path('in.txt').read_text().upper())"


def test_text_bytes_and_paths_go_in(sandbox, tmp_path):
    (tmp_path / "host.bin").write_bytes(b"\xff\x01")
    files = {"text": "é", "bytes": b"\x00", "view": memoryview(b"\x02"), "folder/path": tmp_path / "host.bin"}
    record = sandbox.run("[list(open(name, 'rb').read()) for name in names]", {"names": list(files)}, files=files)
    assert (record.unwrap(), record.files) == ([[195, 169], [0], [2], [255, 1]], [])


def test_each_kind_of_run_takes_and_gives_files(sandbox):
    for run, arguments in (
        (sandbox.run, [SHOUT]),
        (sandbox.run_async, [SHOUT]),
        (sandbox.prepare(SHOUT).run, []),
        (sandbox.prepare(SHOUT).run_async, []),
        (sandbox.session().run, [SHOUT]),
        (sandbox.session().run_async, [SHOUT]),
    ):
        outcome = run(*arguments, files={"in.txt": "hello"})
        record = outcome if isinstance(outcome, Record) else asyncio.run(outcome)
        assert [(file.path, file.content) for file in record.files] == [("out.txt", b"HELLO")]
    assert sandbox.run(SHOUT).error.name == "FileNotFoundError"


def test_a_file_reads_like_its_json_and_survives_pickling(sandbox):
    record = sandbox.run(SHOUT, files={"in.txt": "hello"})
    file = record.file("out.txt")
    assert (file.path, file.size, file["size"], file.media_type) == ("out.txt", 5, 5, "text/plain")
    assert record.files == [dict(file)] == json.loads(record.to_json())["files"]
    assert pickle.loads(pickle.dumps(record)).file("out.txt").content == b"HELLO"
    assert "out.txt" in record.to_model_text()
    with pytest.raises(KeyError, match=r"no file `other.txt`.*out\.txt"):
        record.file("other.txt")
    with pytest.raises(LookupError, match="only in the record"):
        _ = Record(record.to_json()).file("out.txt").content


def test_three_turns_take_a_csv_file_and_return_a_chart_and_a_workbook():
    sandbox = Sandbox(packages=[os.environ["STEPBOX_TEST_PACKAGES"] + "/python"])
    with sandbox.session() as session:
        load = "import csv\nrows = list(csv.DictReader(open('sales.csv')))"
        assert session.run(load, files={"sales.csv": "sku,units\na,19\nb,23\n"}).files == []
        compute = "import numpy as np\ntotal = np.sum([int(row['units']) for row in rows])\ntotal"
        assert session.run(compute).unwrap() == 42
        report = session.run("""
            import openpyxl
            with open("chart.svg", "w") as file:
                file.write(f"<svg>{total}</svg>")
            book = openpyxl.Workbook()
            book.active.append(["units", total])
            book.save("total.xlsx")""")
        chart = report.file("chart.svg")
        assert (chart.media_type, chart.content) == ("image/svg+xml", b"<svg>42</svg>")
        later = session.run("import os\nsorted(os.listdir())")
        assert (later.result, later.files) == (["chart.svg", "sales.csv", "total.xlsx"], [])
    read = "import io, openpyxl\nlist(openpyxl.load_workbook(io.BytesIO(data)).active.values)"
    assert sandbox.run(read, {"data": report.file("total.xlsx").content}).unwrap() == [["units", 42]]


@pytest.mark.parametrize(
    ("error", "files", "words"),
    [
        (TypeError, ["a.txt"], "takes a dict"),
        (TypeError, {"a.txt": 1}, "`a.txt` is text, bytes or a path"),
        (TypeError, {1: "text"}, "name of a file"),
        (stepbox.BadArgsError, {"a.txt": "\ud800"}, "not valid Unicode"),
        (stepbox.BadArgsError, {"../a.txt": "text"}, r"\.\./a\.txt"),
        (stepbox.BadArgsError, {"a.txt": "x" * 600, "b.txt": "x" * 600}, "`b.txt`.*max_tmp"),
    ],
)
def test_a_wrong_file_raises(sandbox, error, files, words):
    with pytest.raises(error, match=words):
        sandbox.run("1", files=files, max_tmp=1000)


def test_a_path_must_be_a_regular_file_that_fits(sandbox, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "large").write_bytes(bytes(2000))
    for name, words in ("missing", "cannot read"), ("pipe", "not a regular file"), ("large", "max_tmp"):
        with pytest.raises(stepbox.BadArgsError, match=words):
            sandbox.run("1", files={"data": tmp_path / name}, max_tmp=1000)


def test_a_flow_refuses_files(quotes):
    flow = Sandbox(workspace=quotes).load("f/sales/enquiry_to_quote")
    assert "files" in flow.run({"units": 60}, files={"a.txt": "text"}, test=True).error.message
