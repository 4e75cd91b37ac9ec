import http.client
import json
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen


def main(base):
    with urlopen(Request(f"{base}/echo?q=1", b"a=1", {"X-Token": "t"})) as response:
        echo = json.load(response)
    assert (echo["method"], echo["path"], echo["body"], echo["headers"]["x-token"]) == ("POST", "/echo?q=1", "a=1", "t")
    assert urlopen(f"{base}/redirect?to=/echo&status=302").url == f"{base}/echo"
    assert len(urlopen(f"{base}/bytes/100000").read()) == 100_000
    try:
        urlopen(f"{base}/status/404")
    except HTTPError as error:
        assert error.code == 404
        error.close()
    else:
        raise AssertionError("404 passed")
    try:
        urlopen(f"{base}/slow", timeout=0.1).read()
    except TimeoutError:
        pass
    else:
        raise AssertionError("no timeout")

    opener = build_opener(HTTPCookieProcessor(CookieJar()))
    opener.open(f"{base}/cookies").close()
    assert json.load(opener.open(f"{base}/echo"))["headers"]["cookie"] == "a=1; b=2"

    connection = http.client.HTTPConnection(base.removeprefix("http://"))
    for body in ("first", "second"):
        connection.request("PUT", "/echo", body)
        assert json.load(connection.getresponse())["body"] == body
    connection.close()
    return True
