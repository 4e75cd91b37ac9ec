"""Sessions and files in run_code."""

import base64
import io
import os
import zipfile

import anyio
import pytest

pytestmark = pytest.mark.anyio

PNG = b"\x89PNG\r\n\x1a\n"
REPORT = f"""
import openpyxl, struct, zlib

def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

bars = np.arange(8) < np.array(list(totals.values()))[:, None]
lines = np.insert(bars.astype(np.uint8) * 255, 0, 0, axis=1)
with open("chart.png", "wb") as chart:
    chart.write({PNG} + chunk(b"IHDR", struct.pack(">IIBBBBB", 8, len(bars), 8, 0, 0, 0, 0)))
    chart.write(chunk(b"IDAT", zlib.compress(lines.tobytes())) + chunk(b"IEND", b""))
book = openpyxl.Workbook()
for row in totals.items():
    book.active.append(row)
book.save("totals.xlsx")
"""


async def test_three_turns_take_a_csv_file_and_return_a_chart_and_a_workbook(stepbox, mode):
    async with stepbox.serve(f"--packages={os.environ['STEPBOX_TEST_PACKAGES']}/python", mode=mode) as agent:
        assert "openpyxl" in agent.tools["run_code"].description
        turn = {"language": "python", "session": "sales"}
        read = "import csv\nrows = list(csv.DictReader(open('sales.csv')))\nlen(rows)"
        files = {"sales.csv": "region,units\nnorth,3\nsouth,5\nnorth,4\n"}
        assert await agent.result("run_code", **turn, code=read, files=files) == 3
        compute = """
            import numpy as np
            regions, units = np.array([row["region"] for row in rows]), np.array([int(row["units"]) for row in rows])
            totals = {str(region): int(units[regions == region].sum()) for region in np.unique(regions)}
            totals"""
        assert await agent.result("run_code", **turn, code=compute) == {"north": 7, "south": 5}

        record = await agent.call("run_code", **turn, code=REPORT)
        assert [file["path"] for file in record["files"]] == ["chart.png", "totals.xlsx"], agent.text
        chart, book = agent.files
        assert (chart.type, chart.mime_type, base64.b64decode(chart.data)[:8]) == ("image", "image/png", PNG)
        assert book.resource.mime_type.endswith("spreadsheetml.sheet")
        sheet = zipfile.ZipFile(io.BytesIO(base64.b64decode(book.resource.blob))).read("xl/worksheets/sheet1.xml")
        assert b"<v>7</v>" in sheet and b"<v>5</v>" in sheet


async def test_a_large_file_is_a_link_and_a_false_image_is_a_resource(agent):
    code = "from pathlib import Path\nPath('a b#.txt').write_text('x' * 70_000)\nPath('b.png').write_bytes(data)"
    await agent.result("run_code", language="python", code=code, args={"data": {"$bytes": "AP8="}})
    link, false_image = agent.files
    assert (link.type, link.name, link.size) == ("resource_link", "a b#.txt", 70_000)
    assert (false_image.type, false_image.resource.blob) == ("resource", "AP8=")
    assert (await agent.client.read_resource(link.uri)).contents[0].text == "x" * 70_000
    assert len((await agent.client.list_resources()).resources) == 2
    with pytest.raises(Exception, match="no file with this URI"):
        await agent.client.read_resource("stepbox://files/9/a")


async def test_a_session_lasts_until_it_is_ended(agent):
    count = {"language": "javascript", "code": "globalThis.n = (globalThis.n ?? 0) + 1"}
    assert [await agent.result("run_code", **count, session=name) for name in "aaba"] == [1, 2, 1, 3]
    await agent.result("end_session", session="a")
    assert [await agent.result("run_code", **count, session=name) for name in "ab"] == [1, 2]
    assert "there are a, b" in (await agent.error("end_session", session="c"))["message"]


async def test_calls_that_are_sent_together_keep_their_order(agent):
    await agent.result("run_code", language="python", session="s", code="seen = []")
    async with anyio.create_task_group() as calls:
        for number in range(100):
            calls.start_soon(agent.client.call_tool, "run_code", {"session": "s", "code": f"seen.append({number})"})
    assert await agent.result("run_code", session="s", code="seen") == list(range(100))


async def test_a_turn_that_meets_a_limit_or_is_cancelled_is_undone(stepbox, listener):
    async with stepbox.serve("--fuel=5e8", f"--allow-private={listener.authority}") as agent:
        turn = {"language": "javascript", "session": "s"}
        await agent.result("run_code", **turn, code="let n = 1")
        record = await agent.call("run_code", **turn, code="n = 2; for (;;);")
        assert (record["error"]["kind"], record["undone"], "undone" in agent.text) == ("fuel", True, True)

        async with anyio.create_task_group() as calls:
            calls.start_soon(lambda: agent.call("run_code", **turn, code=f"n = 3; await fetch('{listener.url}')"))
            connection = await listener.accept()
            calls.cancel_scope.cancel()
        await listener.closed(connection)
        assert await agent.result("run_code", **turn, code="n") == 1
        assert "cancelled and undone" in agent.text and listener.url in agent.text


async def test_a_key_that_a_client_adds_is_ignored_and_a_misspelled_one_is_refused(agent):
    assert await agent.result("run_code", language="python", code="1", toolCallId="call_1") == 1
    assert "toolCallId" in agent.text
    for name, value in {"arguments": {"n": 1}, "dry_run": True}.items():
        assert f"`{name}`" in (await agent.error("run_code", language="python", code="1", **{name: value}))["message"]
    error = await agent.error("runs_answer", run_id="a", interaction_id="b", decision="reject")
    assert "no parameter `decision`" in error["message"]
    assert "`session`" in (await agent.error("run_code", language="python", code="1", sesion="a"))["message"]
