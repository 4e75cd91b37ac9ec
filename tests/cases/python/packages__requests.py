import requests
import urllib3


def raised(attempt):
    try:
        attempt()
    except Exception as error:
        return error


def main(base):
    echo = requests.post(f"{base}/echo", params={"q": "é"}, json={"a": 1}, auth=("me", "pw"), timeout=5).json()
    assert (echo["path"], echo["body"]) == ("/echo?q=%C3%A9", '{"a": 1}')
    assert echo["headers"]["authorization"] == "Basic bWU6cHc="
    assert requests.put(f"{base}/echo", data=iter([b"0\r\n\r\n", b"end"])).json()["body"] == "0\r\n\r\nend"
    assert "content" in requests.post(f"{base}/echo", files={"file": ("a.txt", "content")}).json()["body"]
    assert requests.get(f"{base}/gzip").text == "squeezed"
    assert requests.head(f"{base}/bytes/10").content == b""
    assert [len(part) for part in requests.get(f"{base}/bytes/250", stream=True).iter_content(100)] == [100, 100, 50]

    moved = requests.get(f"{base}/redirect?to=/echo&status=302")
    assert (moved.url, moved.history[0].status_code) == (f"{base}/echo", 302)
    with requests.Session() as session:
        session.get(f"{base}/cookies")
        assert session.get(f"{base}/echo").json()["headers"]["cookie"] == "a=1; b=2"
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(1, status_forcelist=[503])))
        assert isinstance(raised(lambda: session.get(f"{base}/status/503")), requests.exceptions.RetryError)

    assert isinstance(raised(requests.get(f"{base}/status/500").raise_for_status), requests.HTTPError)
    # Once the headers have come, requests no longer calls it a `Timeout`.
    stalled = raised(lambda: requests.get(f"{base}/slow", timeout=0.5))
    assert isinstance(stalled, requests.ConnectionError) and "Read timed out" in str(stalled)
    assert isinstance(raised(lambda: requests.get(base.replace("127.0.0.1", "localhost"))), requests.ConnectionError)
    assert "proxy" in str(raised(lambda: requests.get(base, proxies={"http": base})))
    assert "client certificate" in str(
        raised(lambda: requests.get(base.replace("http:", "https:"), cert=requests.__file__))
    )
    assert urllib3.PoolManager().request("GET", f"{base}/status/204").status == 204
    return True
