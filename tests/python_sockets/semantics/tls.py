import enum
import hashlib
import select
import socket
import ssl

from semantics import BRIEF, HOST, LONG, attempt, tell


def secured(peer, context=None, name="localhost", **settings):
    return (context or peer.context()).wrap_socket(peer.connect(), server_hostname=name, **settings)


def offered(peer, version):
    sock = peer.connect(f"tls {version}")
    assert sock.recv(2) == b"go"
    return sock


def see_the_certificate(peer):
    with secured(peer) as sock:
        certificate, binary = sock.getpeercert(), sock.getpeercert(binary_form=True)
        yield from certificate.items()
    text = ssl.DER_cert_to_PEM_cert(binary)
    yield text, ssl.PEM_cert_to_DER_cert(text) == binary, attempt(ssl.PEM_cert_to_DER_cert, "text")
    yield ssl.get_server_certificate(peer.address) == text
    yield [
        attempt(ssl.cert_time_to_seconds, moment)
        for moment in (certificate["notAfter"], "Feb  1 00:00:60 1999 GMT", "")
    ]


def see_starting_in_the_middle(peer):
    context = peer.context()
    context.set_alpn_protocols(["first", "second"])
    for version in "TLSv1_2", "TLSv1_3":
        plain = offered(peer, version)
        plain.settimeout(LONG)
        with context.wrap_socket(plain, server_hostname=HOST) as sock:
            yield plain.fileno(), sock.gettimeout(), isinstance(sock, socket.socket), sock.context is context
            yield sock.version(), sock.cipher(), sock.selected_alpn_protocol(), sock.compression(), sock.server_hostname
            tell(sock, "say abcdef|", "close")
            buffer = bytearray(2)
            yield sock.read(1), sock.pending(), sock.recv_into(buffer, 9), buffer, sock.makefile().read(), sock.recv()
        yield sock.version(), attempt(sock.recv, 1)


def see_connecting_later(peer):
    with peer.context().wrap_socket(socket.socket(), server_hostname="localhost") as sock:
        yield sock.version(), attempt(sock.getpeercert), attempt(sock.recv, 1)
        sock.connect(peer.address)
        yield sock.write(b"count 700000\nclose\n"), hashlib.sha256(sock.makefile("rb").read()).hexdigest()
    with secured(peer, do_handshake_on_connect=False) as sock:
        yield sock.version(), attempt(sock.getpeercert)
        tell(sock, "say a")
        yield sock.recv(1), sock.version()


def see_without_blocking(peer):
    with secured(peer, do_handshake_on_connect=False) as sock:
        sock.setblocking(False)
        while failure := attempt(sock.do_handshake):
            wants = {"SSLWantReadError": ([sock], []), "SSLWantWriteError": ([], [sock])}[failure[0]]
            select.select(*wants, [], LONG)
        yield attempt(sock.recv, 1), sock.send(b"say a\n")
        while (data := attempt(sock.recv, 1)) != b"a":
            select.select([sock], [], [], LONG)
        yield data
        sock.settimeout(BRIEF)
        yield attempt(sock.recv, 1), attempt(sock.recv, 1, socket.MSG_PEEK), attempt(sock.dup)


def see_failures(peer):
    context = peer.context()
    yield [attempt(secured, peer, name=name) for name in ("other.invalid", None, "")]
    try:
        secured(peer, name="other.invalid")
    except ssl.SSLError as error:
        yield error.reason, error.library, str(error).startswith("[SSL: CERTIFICATE_VERIFY_FAILED]")
    silent = peer.connect("fetch greeted")
    silent.settimeout(BRIEF)
    yield attempt(context.wrap_socket, silent, server_hostname=HOST), attempt(ssl.SSLSocket)
    peer.connect("note greeted").close()
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    yield attempt(context.wrap_socket, offered(peer, "TLSv1_2"), server_hostname=HOST)


def see_that_plain_bytes_never_pass_for_secured_ones(peer):
    sock = peer.connect("say 1forged bytes", "tls TLSv1_3")
    yield sock.recv(1), attempt(peer.context().wrap_socket, sock, server_hostname=HOST)


def see_names(peer):
    # One module or the other has these only because it imports them.
    imported = "AF_INET NamedTuple SOCK_STREAM SOL_SOCKET SO_TYPE"
    imported += " base64 create_connection errno namedtuple os socket sys warnings"
    public = {name for name in vars(ssl) if not name.startswith("_")} - set(imported.split())
    yield sorted(public)
    yield sorted((name, int(value)) for name in public if isinstance(value := getattr(ssl, name), enum.Enum))
    yield ssl.VerifyFlags(0x24), ssl.OP_NO_TLSv1 in ssl.OP_NO_TLSv1 | ssl.OP_NO_TICKET, ssl.SSLError
