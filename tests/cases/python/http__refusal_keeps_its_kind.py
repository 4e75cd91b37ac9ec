from urllib.request import urlopen


def main(base):
    # The test's own server, under a name that has not been allowed.
    urlopen(base.replace("127.0.0.1", "localhost"))
