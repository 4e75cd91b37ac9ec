import signal


def main():
    assert not hasattr(signal, "alarm")
    signal.alarm(5)
