import getpass
import locale
import mimetypes
import os
import platform
import shutil
import socket
import sysconfig
from pathlib import Path


def main():
    assert os.getenv("GREETING") == "hello" and os.getcwd() == "/tmp"
    assert Path.home() == Path("~").expanduser() == Path("/tmp")
    assert getpass.getuser() and socket.gethostname() and platform.platform() and sysconfig.get_paths()
    assert platform.python_version().startswith("3.14") and platform.processor() == ""
    assert locale.getpreferredencoding().lower() == "utf-8" and shutil.which("git") is None
    assert mimetypes.guess_type("a.json")[0] == "application/json"
    return os.cpu_count() == 1
