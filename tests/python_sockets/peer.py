"""A loopback server for the tests of Python's sockets. It starts and ends as tests/servers/serve.py does.

`commands` does what each line tells it, and begins with TLS if the client does. `smtp` and `smtps` take mail from the
test user, and accept a message with the words "queued" and its SHA-256.
"""

import base64
import hashlib
import json
import socket
import ssl
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "servers"))

from kinds import NAME, PASSWORD
from server_folder import LOOPBACK, ServerFolder

TLS_RECORD = b"\x16"
# With each part that `getpeercert` shows.
SUBJECT = "/C=DE/L=Köln/O=Tests+OU=Sockets/DC=example/CN=localhost/emailAddress=peer@example.com"
EXTENSIONS = [
    "basicConstraints=critical,CA:FALSE",
    f"subjectAltName=IP:{LOOPBACK},DNS:localhost,IP:2001:db8::a1,email:peer@example.com,URI:urn:peer,RID:1.2.3.400",
    "authorityInfoAccess=OCSP;URI:http://ocsp.invalid,caIssuers;URI:http://ca.invalid/ca.der",
    "crlDistributionPoints=URI:http://crl.invalid/1,URI:http://crl.invalid/2",
]

# What connections have left for others to fetch, by key.
notes = {}
noted = threading.Condition()


def make_certificate(folder):
    folder.make_certificates()
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", "server.key"]
    extensions = [word for extension in EXTENSIONS for word in ("-addext", extension)]
    folder.run("openssl", "req", "-x509", *key, "-days", "36500", "-utf8", "-subj", SUBJECT, "-set_serial", "0x8001",
               "-out", "server.pem", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)  # fmt: skip


class Client:
    def __init__(self, sock, folder):
        self.sock, self.folder = sock, folder

    def start_tls(self, newest=ssl.TLSVersion.TLSv1_3):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "server.pem", self.folder / "server.key")
        context.set_alpn_protocols(["second"])
        context.set_ciphers("ECDHE-ECDSA-AES128-GCM-SHA256")
        context.maximum_version = newest
        self.sock = context.wrap_socket(self.sock, server_side=True)

    def line(self):
        """Reads no further, since TLS may follow."""
        line = b""
        while not line.endswith(b"\n"):
            if not (byte := self.sock.recv(1)):
                raise EOFError
            line += byte
        return line.rstrip(b"\r\n").decode()

    def digest_of_rest(self):
        digest = hashlib.sha256()
        while data := self.sock.recv(1 << 16):
            digest.update(data)
        return digest.hexdigest().encode()

    def commands(self):
        if self.sock.recv(1, socket.MSG_PEEK) == TLS_RECORD:
            self.start_tls()
        while True:
            match self.line().split(" ", 1):
                case ["say", text]:
                    self.sock.sendall(text.replace("|", "\n").encode())
                case ["count", size]:
                    self.sock.sendall((bytes(range(251)) * (int(size) // 251 + 1))[: int(size)])
                case ["digest"]:
                    self.sock.sendall(self.digest_of_rest())
                case ["keep", key]:
                    self.note(key, self.digest_of_rest())
                case ["note", key]:
                    self.note(key, b"noted")
                case ["fetch", key]:
                    with noted:
                        noted.wait_for(lambda key=key: key in notes)
                        text = notes.pop(key)
                    self.sock.sendall(text)
                case ["tls", version]:
                    self.sock.sendall(b"go")
                    self.start_tls(ssl.TLSVersion[version])
                case ["reset"]:
                    self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    return
                case _:
                    return

    def note(self, key, text):
        with noted:
            notes[key] = text
            noted.notify_all()

    def reply(self, *lines):
        self.sock.sendall("".join(f"{line}\r\n" for line in lines).encode())

    def smtps(self):
        self.start_tls()
        self.smtp()

    def smtp(self):
        is_known = False
        self.reply("220 ready")
        while True:
            verb, *words = self.line().split()
            is_secure = isinstance(self.sock, ssl.SSLSocket)
            match verb.upper():
                case "EHLO":
                    self.reply("250-localhost", "250 AUTH PLAIN" if is_secure else "250 STARTTLS")
                case "STARTTLS":
                    self.reply("220 go on")
                    self.start_tls()
                case "AUTH":
                    is_known = is_secure and base64.b64decode(words[1]).decode() == f"\0{NAME}\0{PASSWORD}"
                    self.reply("235 welcome" if is_known else "535 unknown")
                case "DATA" if is_known:
                    self.reply("354 go on")
                    message = "".join(f"{line.removeprefix('.')}\r\n" for line in iter(self.line, "."))
                    self.reply(f"250 queued {hashlib.sha256(message.encode()).hexdigest()}")
                case "QUIT":
                    self.reply("221 bye")
                    return
                case _:
                    self.reply("250 ok" if is_known else "530 log in first")

    def serve(self, protocol):
        with suppress(EOFError, OSError, UnicodeError):
            getattr(self, protocol)()
        self.sock.close()


def accept_all(listener, folder, protocol):
    while True:
        sock, _ = listener.accept()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=Client(sock, folder).serve, args=[protocol], daemon=True).start()


def main():
    with ServerFolder() as folder:
        make_certificate(folder)
        listener = socket.create_server((LOOPBACK, 0))
        threading.Thread(target=accept_all, args=[listener, folder.path, sys.argv[1]], daemon=True).start()
        print(json.dumps({"port": listener.getsockname()[1], "ca_file": str(folder.path / "ca.pem")}), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
