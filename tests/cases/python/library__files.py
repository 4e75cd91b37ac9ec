import gzip
import shutil
import sqlite3
import tarfile
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path


def main():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "a/b").mkdir(parents=True)
        (root / "a/b/note.txt").write_text("héllo")
        (root / "a/empty").touch()
        (root / "a/empty").chmod(0o600)
        shutil.copytree(root / "a", root / "copy")
        shutil.copy(root / "a/empty", root / "single")
        shutil.move(root / "copy", root / "moved")
        assert sorted(str(path.relative_to(root)) for path in root.rglob("*.txt")) == [
            "a/b/note.txt",
            "moved/b/note.txt",
        ]

        with zipfile.ZipFile(shutil.make_archive(root / "packed", "zip", root / "a")) as archive:
            assert archive.read("b/note.txt").decode() == "héllo"
        with tarfile.open(shutil.make_archive(root / "packed", "gztar", root / "a")) as archive:
            archive.extractall(root / "unpacked")
        assert (root / "unpacked/b/note.txt").read_text() == "héllo"
        with gzip.open(root / "text.gz", "wt") as file:
            file.write("squeezed")
        assert gzip.decompress((root / "text.gz").read_bytes()) == b"squeezed"

        with closing(sqlite3.connect(root / "data.db")) as database, database:
            database.execute("create table numbers (value)")
            database.executemany("insert into numbers values (?)", [(number,) for number in range(100)])
        with closing(sqlite3.connect(root / "data.db")) as database:
            assert database.execute("select sum(value) from numbers").fetchone() == (4950,)
    assert not root.exists()

    for make in (tempfile.TemporaryFile, tempfile.NamedTemporaryFile):
        with make() as file:
            file.write(b"kept")
            file.seek(0)
            assert file.read() == b"kept"
    return True
