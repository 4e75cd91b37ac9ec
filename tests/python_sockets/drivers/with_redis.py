import asyncio

import redis
import redis.asyncio


def use(client):
    client.flushall()
    large = "é" * 500_000
    assert client.set("large", large) and client.get("large") == large
    pipeline = client.pipeline()
    for _ in range(500):
        pipeline.incr("count")
    assert pipeline.execute() == list(range(1, 501))

    with client.pubsub() as subscriber:
        subscriber.subscribe("news")
        assert subscriber.get_message(timeout=100)["type"] == "subscribe"
        assert subscriber.get_message() is None and subscriber.get_message(timeout=0.02) is None
        client.publish("news", "first")
        return next(subscriber.listen())["data"]


async def use_in_tasks(client):
    async with client, client.pubsub() as subscriber:
        waiting = asyncio.create_task(client.blpop("queue"))
        await asyncio.gather(*(client.incr("count") for _ in range(10)))
        await client.rpush("queue", "job")
        await subscriber.subscribe("news")
        await subscriber.get_message(timeout=100)
        await client.publish("news", "second")
        message = await subscriber.get_message(timeout=100)
        return [await client.get("count"), (await waiting)[1], message["data"]]


def main(port, password, tls):
    place = {"host": "127.0.0.1", "port": port, "password": password, "ssl": tls, "decode_responses": True}
    place |= {"socket_timeout": 100, "socket_connect_timeout": 100, "socket_keepalive": True}
    with redis.Redis(**place) as client:
        found = [use(client), *asyncio.run(use_in_tasks(redis.asyncio.Redis(**place)))]
        # The server has closed the pool's connections, and the client makes a new one.
        with redis.Redis(**place) as other:
            assert other.client_kill_filter(_type="normal", skipme=True) > 0
        assert client.ping()
    try:
        redis.Redis(**place | {"socket_timeout": 0.2, "retry": None}).blpop("nothing")
    except redis.TimeoutError:
        return found
