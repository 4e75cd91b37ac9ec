"""Gets source packages and build tools through the user's pip, so that their index, proxy and certificates hold."""

import hashlib
import shutil
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from commands import Command
from errors import BuildError

# The backends that our source packages name, which `metadata_backend` stands in for.
BACKENDS = ("mesonpy.py", "setuptools/build_meta.py")
# Nothing is installed into the user's Python, so their settings for that do not apply.
PIP_SETTINGS = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0"}


@dataclass(frozen=True)
class SourcePackage:
    name: str
    version: str
    sha256: str


@dataclass(frozen=True)
class Pip:
    command: Sequence[str]
    index_options: Sequence[str]
    work: Path

    def install_tool(self, name: str, version: str) -> Path:
        """Installs a wheel for the host. Returns the folder to put on `PYTHONPATH`."""
        folder = self.work / "tools" / name
        options = ["--only-binary", ":all:", "--target", str(folder), f"{name}=={version}"]
        self._run("install", options, f"{name} {version}", {})
        return folder

    def unpack_source(self, package: SourcePackage) -> Path:
        """Downloads, checks and unpacks a source package. Returns its top folder."""
        folder = self.work / "sources" / package.name
        folder.mkdir(parents=True, exist_ok=True)
        archive = self._download(package, folder)
        # pip checks this too, but the unpacking below trusts the archive, whatever program `command` is.
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        if digest != package.sha256:
            raise BuildError(f"{archive.name} has the SHA-256 {digest}, not {package.sha256}; check your package index")
        with tarfile.open(archive) as tar:
            if hasattr(tarfile, "data_filter"):
                tar.extraction_filter = tarfile.data_filter
            tar.extractall(folder)
        return folder / archive.name.removesuffix(".tar.gz")

    def _download(self, package: SourcePackage, folder: Path) -> Path:
        requirements = folder / "requirements.txt"
        requirements.write_text(f"{package.name}=={package.version} --hash=sha256:{package.sha256}\n")
        options = [
            "--no-binary",
            ":all:",
            "--require-hashes",
            "--requirement",
            str(requirements),
            "--dest",
            str(folder),
        ]
        # The package is built for the sandbox's Python, so the version of the host's does not matter.
        options += ["--ignore-requires-python", "--use-pep517", "--no-build-isolation"]
        what = f"the source package of {package.name} {package.version}"
        self._run("download", options, what, {"PYTHONPATH": str(self._write_backends())})
        for archive in folder.glob("*.tar.gz"):
            return archive
        raise BuildError(f"pip did not save {what}; check that {self.command[0]} runs pip")

    def _write_backends(self) -> Path:
        folder = self.work / "backends"
        (folder / "setuptools").mkdir(parents=True, exist_ok=True)
        (folder / "setuptools/__init__.py").touch()
        for backend in BACKENDS:
            shutil.copyfile(Path(__file__).with_name("metadata_backend.py"), folder / backend)
        return folder

    def _run(self, action: str, options: Sequence[str], what: str, environment: dict[str, str]) -> None:
        arguments = [*self.command, action, "--quiet", "--no-input", "--no-deps", *self.index_options, *options]
        try:
            Command(arguments, environment=PIP_SETTINGS | environment).run(f"get {what}")
        except BuildError as error:
            raise BuildError(
                f"{error}\nCheck that pip reaches an index that has it, or name one with --index."
            ) from error
