import asyncio
import hashlib
import socket
import ssl

from semantics import BRIEF, HOST, attempt, awaited, read_all, tell

BULK = bytes(range(256)) * 6000


async def see_streams(peer):
    reader, writer = await asyncio.open_connection(*peer.address)
    yield writer.get_extra_info("peername") == peer.address, writer.get_extra_info("ssl_object"), writer.can_write_eof()
    yield await awaited(asyncio.wait_for(reader.read(1), BRIEF))
    writer.writelines([b"say one|two\n", b"count 1500000\n", b"digest\n"])
    yield await reader.readline(), await reader.readexactly(3)
    yield hashlib.sha256(await reader.readexactly(1_500_000)).hexdigest()
    writer.write(BULK)
    await writer.drain()
    writer.write_eof()
    yield await reader.readexactly(64)
    writer.close()
    yield await writer.wait_closed()


async def see_connections_side_by_side(peer):
    async def ask(*commands):
        reader, writer = await asyncio.open_connection(*peer.address)
        writer.write("\n".join([*commands, "close", ""]).encode())
        answer = await reader.read()
        writer.close()
        return answer

    # Each waits for the next, so that one at a time would never end.
    chain = [ask(f"fetch link{number + 1}", f"note link{number}") for number in range(20)]
    yield await asyncio.gather(ask("fetch link0"), *chain, ask("note link20"))


async def see_a_blocking_socket_among_tasks(peer):
    reader, writer = await asyncio.open_connection(*peer.address)
    reading = asyncio.create_task(reader.read())
    await asyncio.sleep(0)
    writer.write(b"say early\nnote early\nclose\n")
    with peer.connect("fetch early", "close") as sock:
        sock.settimeout(100)
        yield read_all(sock), await reading
    writer.close()


async def see_failures(peer):
    yield await awaited(asyncio.open_connection(HOST, peer.closed_port))
    reader, writer = await asyncio.open_connection(*peer.address)
    writer.write(b"reset\n")
    yield await awaited(reader.read()), writer.is_closing(), await awaited(writer.drain())
    yield await awaited(asyncio.open_connection(*peer.address, ssl=peer.context(), server_hostname="other.invalid"))
    with peer.connect("fetch shaken") as silent:
        settings = {"ssl": peer.context(), "server_hostname": HOST, "ssl_handshake_timeout": BRIEF}
        yield await awaited(asyncio.open_connection(sock=silent, **settings))
    peer.connect("note shaken").close()


async def see_tls(peer):
    context = peer.context()
    first = await asyncio.open_connection(*peer.address, ssl=context)
    reader, writer = await asyncio.open_connection(*peer.address)
    writer.write(b"tls TLSv1_2\n")
    await reader.readexactly(2)
    await writer.start_tls(context, server_hostname="localhost")
    for reader, writer in first, (reader, writer):  # noqa: B020
        secured = writer.get_extra_info("ssl_object")
        yield isinstance(secured, ssl.SSLObject), secured.version(), secured.server_hostname, writer.can_write_eof()
        yield writer.get_extra_info("cipher"), writer.get_extra_info("peercert")["subjectAltName"]
        yield writer.get_extra_info("sslcontext") is context, attempt(writer.write_eof)
        writer.write(b"count 700000\nclose\n")
        yield hashlib.sha256(await reader.read()).hexdigest()
        writer.close()
        await awaited(writer.wait_closed())


async def see_a_protocol(peer):
    events, ended = [], asyncio.Event()

    class Recorder(asyncio.Protocol):
        def connection_made(self, transport):
            transport.write(b"say a\nclose\n")

        def data_received(self, data):
            events.append(data)

        def eof_received(self):
            events.append("end")

        def connection_lost(self, error):
            events.append(error)
            ended.set()

    await asyncio.get_running_loop().create_connection(Recorder, *peer.address)
    await ended.wait()
    yield events


async def see_the_loops_own_methods(peer):
    loop = asyncio.get_running_loop()
    [(family, kind, _, _, address)] = await loop.getaddrinfo(*peer.address, type=socket.SOCK_STREAM)
    with socket.socket(family, kind) as sock:
        sock.setblocking(False)
        await loop.sock_connect(sock, address)
        await loop.sock_sendall(sock, b"say abc\n")
        buffer = bytearray(9)
        yield await loop.sock_recv(sock, 1), await loop.sock_recv_into(sock, buffer), buffer
        yield await awaited(asyncio.wait_for(loop.sock_recv(sock, 1), BRIEF))

        readable, writable = asyncio.Event(), asyncio.Event()
        loop.add_reader(sock.fileno(), readable.set)
        loop.add_writer(sock, writable.set)
        await writable.wait()
        yield readable.is_set(), loop.remove_writer(sock), loop.remove_writer(sock)
        tell(sock, "say d")
        await readable.wait()
        yield loop.remove_reader(sock), sock.recv(1)

        await loop.sock_sendall(sock, b"digest\n" + BULK)
        sock.shutdown(socket.SHUT_WR)
        yield await loop.sock_recv(sock, 64)
