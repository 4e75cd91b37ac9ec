import ssl
from urllib.error import URLError
from urllib.request import urlopen


def main(base):
    try:
        urlopen(base.replace("http:", "https:"), context=ssl._create_unverified_context(), timeout=1)
    except URLError, TimeoutError:
        return "refused"
