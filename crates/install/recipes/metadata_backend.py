"""A build backend that only hands pip the metadata that a source package already holds.

`pip download` asks a source package's backend for metadata. The real backends would first have to be installed, and
meson would configure a whole build for the host.
"""

from email.parser import BytesHeaderParser
from pathlib import Path


class Backend:
    def prepare_metadata_for_build_wheel(self, metadata_directory: str, config_settings: object = None) -> str:
        metadata = Path("PKG-INFO").read_bytes()
        headers = BytesHeaderParser().parsebytes(metadata)
        name = headers["Name"].replace("-", "_")
        folder = Path(metadata_directory, f"{name}-{headers['Version']}.dist-info")
        folder.mkdir()
        (folder / "METADATA").write_bytes(metadata)
        return folder.name

    def build_wheel(self, *arguments: object, **options: object) -> str:
        raise NotImplementedError("this backend only gives metadata")


# Bound methods, as in setuptools: Pillow's backend finds the class to extend through `build_wheel.__self__`.
prepare_metadata_for_build_wheel = Backend().prepare_metadata_for_build_wheel
build_wheel = Backend().build_wheel
