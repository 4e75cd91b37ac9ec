import contextlib
import os


def main():
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink):
        print("unwanted")
    with open(os.devnull, "a") as sink, open(os.devnull) as source:
        return [sink.write("more"), source.read(), os.path.exists(os.devnull), os.path.isfile(os.devnull)]
