import asyncio

import httpx


async def raised(awaitable):
    try:
        await awaitable
    except Exception as error:
        return error


async def main(base):
    assert httpx.post(f"{base.replace('//', '//me:pw@')}/echo").json()["headers"]["authorization"] == "Basic bWU6cHc="
    with httpx.Client(base_url=base, follow_redirects=True) as client:
        client.get("/cookies")
        assert client.get("/redirect?to=/echo&status=302").json()["headers"]["cookie"] == "a=1; b=2"
        assert client.get("/gzip").text == "squeezed"
        with client.stream("GET", "/bytes/250") as response:
            assert [len(part) for part in response.iter_bytes(100)] == [100, 100, 50]

    async with httpx.AsyncClient(base_url=base) as client:
        slow = asyncio.create_task(client.get("/slow"))
        echoes = await asyncio.gather(*(client.post("/echo", content=word) for word in ("a", "b")))
        assert [echo.json()["body"] for echo in echoes] == ["a", "b"] and not slow.done()
        slow.cancel()
        assert isinstance(await raised(client.get("/slow", timeout=0.1)), httpx.TimeoutException)
        assert isinstance(await raised(asyncio.wait_for(client.get("/slow"), 0.05)), TimeoutError)
        assert isinstance(await raised(client.get(base.replace("127.0.0.1", "localhost"))), httpx.ConnectError)
    async with httpx.AsyncClient(proxy=base) as client:
        assert "proxy" in str(await raised(client.get(base)))
    return True
