import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path

with tempfile.TemporaryDirectory() as tmp:
    root = Path(tmp) / "project"
    for name, text in {"a.txt": "alpha\n", "docs/b.md": "# Beta\n", "docs/old/c.txt": "alpha\n"}.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    seen = {}
    for path in sorted(root.rglob("*.*")):
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
        note = f"duplicate of {seen[digest]}" if digest in seen else "unique"
        seen.setdefault(digest, path.name)
        print(path.relative_to(root), path.stat().st_size, digest, note)

    archive = shutil.make_archive(str(Path(tmp) / "backup"), "zip", root)
    with zipfile.ZipFile(archive) as z:
        print(sorted(z.namelist()))
        print(z.read("docs/b.md"))

print("cleaned up:", not root.exists())
