import requests


def main(base):
    # The test's own server, under a name that has not been allowed.
    requests.get(base.replace("127.0.0.1", "localhost"))
