import hashlib
import select
import selectors
import socket
import tempfile
import time

from semantics import BRIEF, HOST, LONG, attempt, error_name, read_all, tell


def ready(sock, timeout):
    return [len(group) for group in select.select([sock], [sock], [sock], timeout)]


def polled(file, events, milliseconds):
    poll = select.poll()
    poll.register(file, events)
    return [found for _, found in poll.poll(milliseconds)]


def see_connecting(peer):
    for port in peer.port, peer.closed_port:
        with socket.socket() as sock:
            sock.setblocking(False)
            yield attempt(sock.connect, (HOST, port)), sock.gettimeout()
            yield select.select([], [sock], [], LONG)[1] == [sock], ready(sock, 0)
            yield [error_name(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)) for _ in range(2)]


def see_select(peer):
    with peer.connect() as quiet, peer.connect() as sock:
        sock.setblocking(False)
        yield attempt(sock.recv, 1), ready(sock, 0), select.select([sock], [], [], BRIEF)
        tell(sock, "say ab")
        yield select.select([quiet, sock.fileno()], [], [])[0] == [sock.fileno()], ready(sock, 0)
        yield sock.recv(1), ready(sock, 0), sock.recv(5), ready(sock, 0)
        tell(sock, "close")
        yield select.select([quiet, sock], [], [], LONG)[0] == [sock], sock.recv(1), ready(sock, 0)


def see_that_a_writable_socket_does_not_hide_what_arrives(peer):
    with peer.connect("say a") as sock:
        while not ready(sock, None)[0]:
            pass
        yield sock.recv(1)


def see_that_the_first_look_finds_what_has_arrived(peer):
    with peer.connect("say a", "note arrived") as sock:
        read_all(peer.connect("fetch arrived", "close"))
        yield ready(sock, 0)


def see_reading_in_a_busy_loop(peer):
    with peer.connect("say a") as sock:
        sock.setblocking(False)
        while (data := attempt(sock.recv, 1)) != b"a":
            time.sleep(0.001)
        yield data


def see_poll(peer):
    everything = select.POLLIN | select.POLLOUT | select.POLLRDHUP
    with peer.connect() as sock:
        yield polled(sock, select.POLLIN, 0), polled(sock, select.POLLIN, 20), polled(sock, everything, None)
        tell(sock, "say a")
        yield polled(sock, select.POLLIN, -1), sock.recv(1)
        tell(sock, "close")
        yield polled(sock, select.POLLIN, None), polled(sock, everything, 0)
        number = sock.fileno()
    yield polled(number, select.POLLIN, None)
    with peer.connect("reset") as sock:
        yield polled(sock, select.POLLIN, None), polled(sock, everything, 0)
    with socket.socket() as sock:
        yield polled(sock, select.POLLIN | select.POLLOUT, 0), ready(sock, 0)


def see_other_arguments(peer):
    with tempfile.TemporaryFile() as file:
        yield ready(file, None), polled(file, select.POLLIN, None)
    with socket.socket() as sock:
        number = sock.fileno()
    yield [attempt(ready, file, 0) for file in (sock, number, "text")]
    yield [attempt(select.select, [], [], [], timeout) for timeout in (0, BRIEF, -1, "1")]
    poll = select.poll()
    yield poll.poll(0), attempt(poll.modify, number, 1), attempt(poll.unregister, number)


def see_a_full_buffer(peer):
    with peer.connect("fetch emptied", "digest") as sock:
        sock.setblocking(False)
        digest, block = hashlib.sha256(), bytes(range(256)) * 1000
        while isinstance(sent := attempt(sock.send, block), int):
            digest.update(block[:sent])
        yield sent
        peer.connect("note emptied").close()
        yield len(select.select([], [sock], [], LONG)[1])
        sock.shutdown(socket.SHUT_WR)
        sock.setblocking(True)
        yield sock.recv(69, socket.MSG_WAITALL) == b"noted" + digest.hexdigest().encode()


def see_that_closing_sends_the_rest(peer):
    with peer.connect("keep unsent") as sock:
        sock.setblocking(False)
        yield [sock.send(b"word") for _ in range(20)]
    yield read_all(peer.connect("fetch unsent", "close"))


def see_selectors(peer):
    for kind in selectors.DefaultSelector, selectors.SelectSelector, selectors.PollSelector:
        with kind() as selector, peer.connect() as first, peer.connect() as second:
            selector.register(first, selectors.EVENT_READ, "first")
            selector.register(second, selectors.EVENT_READ, "second")
            yield selector.select(BRIEF)
            tell(second, "say a")
            yield [(key.data, events) for key, events in selector.select()]
            selector.modify(first, selectors.EVENT_WRITE, "first")
            yield sorted((key.data, events) for key, events in selector.select())
