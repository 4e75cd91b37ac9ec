import os
import tempfile


def main():
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for path, mode in [(folder, "x"), (folder, "w"), (f"{folder}/missing/", "w")]:
            try:
                open(path, mode).close()
            except OSError as error:
                found.append(type(error).__name__ if path == folder else os.listdir(folder))
    return found
