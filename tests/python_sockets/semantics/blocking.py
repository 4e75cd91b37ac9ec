import array
import gc
import hashlib
import io
import os
import socket
import stat

from semantics import BRIEF, HOST, LONG, attempt, error_name, read_all, tell

BULK = bytes(range(256)) * 6000


def see_reads(peer):
    with peer.connect("say abcdefghij") as sock:
        yield sock.recv(0), sock.recv(2, socket.MSG_PEEK), sock.recv(3)
        buffer, numbers = bytearray(4), array.array("H", [0])
        yield sock.recv_into(buffer, 2), buffer, sock.recv_into(numbers), numbers, sock.recvfrom(1)
        tell(sock, "say klm", "say nop")
        yield sock.recv(8, socket.MSG_WAITALL | socket.MSG_PEEK), sock.recv(7, socket.MSG_WAITALL)
        tell(sock, "close")
        yield sock.recv(9, socket.MSG_WAITALL), sock.recv(1), sock.recv(1), sock.recv_into(buffer)


def see_that_peeking_finds_later_bytes(peer):
    with peer.connect("say a") as sock:
        yield sock.recv(2, socket.MSG_PEEK)
        tell(sock, "say b")
        while len(seen := sock.recv(2, socket.MSG_PEEK)) < 2:
            pass
        yield seen


def see_bulk(peer):
    with peer.connect("count 1500000", "digest") as sock:
        yield hashlib.sha256(sock.recv(1_500_000, socket.MSG_WAITALL)).hexdigest()
        yield sock.send(BULK), sock.sendall(memoryview(array.array("I", range(100_000)))), sock.send(b"")
        yield sock.sendfile(io.BytesIO(BULK), 5, 20_000)
        sock.shutdown(socket.SHUT_WR)
        yield attempt(sock.send, b"x"), sock.recv(64, socket.MSG_WAITALL)


def see_files(peer):
    sock = peer.connect()
    reader, writer = sock.makefile("r"), sock.makefile("wb")
    sock.close()
    writer.write(b"say one|two|\nclose\n")
    writer.close()
    yield sock.fileno() > 0, reader.readline(), list(reader)
    reader.close()
    yield sock.fileno()


def see_timeouts(peer):
    with peer.connect() as sock:
        yield attempt(sock.recv, 1, socket.MSG_DONTWAIT)
        sock.settimeout(BRIEF)
        yield attempt(sock.recv, 1), attempt(sock.makefile("rb").read), sock.gettimeout(), sock.getblocking()
        sock.settimeout(LONG)
        tell(sock, "say late")
        yield sock.recv(10), sock.timeout
    socket.setdefaulttimeout(7)
    with socket.socket() as sock:
        socket.setdefaulttimeout(None)
        yield sock.gettimeout(), attempt(sock.settimeout, -1), attempt(sock.settimeout, "1")


def see_a_peer_that_does_not_read(peer):
    with peer.connect("fetch unblocked", "close") as sock:
        sock.settimeout(BRIEF)
        while not (failure := attempt(sock.sendall, BULK)):
            pass
        yield failure
    peer.connect("note unblocked").close()


def see_a_reset(peer):
    with peer.connect("reset") as sock:
        yield attempt(sock.recv, 1), attempt(sock.recv, 1), attempt(sock.send, b"x")


def see_sending_to_a_closed_peer(peer):
    with peer.connect("close") as sock:
        yield sock.recv(1)
        while not (failure := attempt(sock.sendall, b"x")):
            pass
        yield failure, attempt(sock.send, b"x")


def see_connecting(peer):
    closed = HOST, peer.closed_port
    yield attempt(socket.create_connection, closed), attempt(socket.create_connection, closed, LONG)
    with socket.socket() as sock:
        yield error_name(sock.connect_ex(closed))
    with socket.socket() as sock:
        yield sock.connect_ex(peer.address), sock.getpeername() == peer.address, attempt(sock.connect, peer.address)


def see_a_socket_that_is_not_connected(peer):
    with socket.socket() as sock:
        yield sock.family.name, sock.type.name, sock.proto, sock.getsockname(), type(sock).__name__
        yield attempt(sock.recv, 1), attempt(sock.send, b"x"), attempt(sock.getpeername), attempt(sock.shutdown, 2)
    yield sock.fileno(), attempt(sock.recv, 1), attempt(sock.send, b""), attempt(sock.connect, peer.address)
    yield attempt(sock.settimeout, 1), attempt(sock.getsockname), sock.close()


def see_bad_arguments(peer):
    with socket.socket() as sock:
        addresses = [HOST, [HOST, 1], (HOST,), (HOST, "1"), (HOST, 65536), (HOST, -1), (1, 1), ("a\0b", 1)]
        yield [attempt(sock.connect, address) for address in addresses]
    with peer.connect() as sock:
        yield attempt(sock.send, "text"), attempt(sock.recv, -1), attempt(sock.recv, 1.0), attempt(sock.shutdown, 9)
        yield attempt(sock.recv_into, b"x"), attempt(sock.recv_into, bytearray(1), 2)


def see_options(peer):
    with peer.connect() as sock:
        for option in (socket.SOL_SOCKET, socket.SO_KEEPALIVE), (socket.IPPROTO_TCP, socket.TCP_NODELAY):
            yield sock.getsockopt(*option), sock.setsockopt(*option, 5), sock.getsockopt(*option)
        for option in socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT, socket.TCP_USER_TIMEOUT:
            yield sock.setsockopt(socket.IPPROTO_TCP, option, 9), sock.getsockopt(socket.IPPROTO_TCP, option, 4)
        yield sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes(8))
        yield sock.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE) == socket.SOCK_STREAM
        yield sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR), socket.SHUT_RD, socket.SHUT_WR, socket.SHUT_RDWR


def see_descriptors(peer):
    first = peer.connect()
    second = first.dup()
    first.close()
    number = second.detach()
    yield second.fileno(), stat.S_ISSOCK(os.fstat(number).st_mode)
    with socket.socket(fileno=number) as third:
        tell(third, "say open", "close")
        yield read_all(third)
    yield attempt(os.fstat, number), attempt(socket.socket, fileno=number)


def see_that_a_dropped_socket_closes(peer):
    class Driver:
        def __del__(self):
            self.sock.sendall(b"goodbye")
            self.sock.close()

    peer.connect("keep dropped", "last words")
    driver = Driver()
    driver.sock, driver.cycle = peer.connect("keep collected"), driver
    del driver
    gc.collect()
    yield read_all(peer.connect("fetch dropped", "fetch collected", "close"))


def see_addresses(peer):
    def entries(*arguments, **hints):
        found = socket.getaddrinfo(*arguments, **hints)
        return [(family.name, kind.name, *rest) for family, kind, *rest in found]

    yield entries(HOST, "80", type=socket.SOCK_STREAM), entries(b"::1", 80, proto=socket.IPPROTO_TCP)
    yield entries(None, 1, socket.AF_INET, socket.SOCK_STREAM), entries(HOST, None, type=socket.SOCK_STREAM)
    yield attempt(entries, "localhost", 1, flags=socket.AI_NUMERICHOST), attempt(entries, None, None)
    yield attempt(entries, HOST, "no-such-service"), attempt(entries, HOST, 1.5), socket.gethostbyname(HOST)
