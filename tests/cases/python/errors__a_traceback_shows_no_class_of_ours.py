import os


def main():
    try:
        os.system("true")
    except OSError as error:
        raise ExceptionGroup("no shell", [error]) from None
