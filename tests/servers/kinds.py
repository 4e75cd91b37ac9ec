"""How each server is set up. A function starts one in its folder, and returns the port once it is ready."""

import json
import signal
from functools import partial
from pathlib import Path

from server_folder import LOOPBACK, ServerFolder, free_ports

# Of the user, the database, the bucket and the access key.
NAME = "stepbox"
# As in tests/all/support/servers.rs.
PASSWORD = "tern-Quartz-7-lantern"


def postgres(folder: ServerFolder) -> int:
    """Asks for SCRAM, and offers TLS. The user is a superuser."""
    [port] = free_ports(1)
    folder.make_certificates()
    password_file = folder.write("password", PASSWORD)
    folder.run("initdb", "--pgdata=data", f"--username={NAME}", f"--pwfile={password_file}", "--auth=scram-sha-256",
               "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync", "--set=timezone=UTC")  # fmt: skip
    folder.run("postgres", "--single", "-F", "-D", "data", "postgres", stdin=f"CREATE DATABASE {NAME}")
    settings = {
        "listen_addresses": LOOPBACK,
        "port": port,
        "unix_socket_directories": "",
        "ssl": "on",
        "ssl_cert_file": folder.path / "server.pem",
        "ssl_key_file": folder.path / "server.key",
        "fsync": "off",
        "max_connections": 500,
        "max_prepared_transactions": 10,
    }
    flags = [f"--{name}={value}" for name, value in settings.items()]
    # This signal ends its other processes too, and frees their shared memory.
    folder.start("postgres", "-D", "data", *flags, stop_signal=signal.SIGQUIT)
    folder.wait_for_log("ready to accept connections")
    return port


def redis(folder: ServerFolder, *, with_tls: bool = False) -> int:
    """Takes the password alone, or with the user."""
    [port] = free_ports(1)
    listening = ["--port", port]
    if with_tls:
        folder.make_certificates()
        listening = ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]
        listening += ["--tls-cert-file", "server.pem", "--tls-key-file", "server.key"]
    folder.start("redis-server", "--bind", LOOPBACK, *listening, "--save", "", "--requirepass", PASSWORD,
                 "--user", NAME, "on", f">{PASSWORD}", "~*", "&*", "+@all")  # fmt: skip
    folder.wait_for_log("Ready to accept connections")
    return port


def mysql(folder: ServerFolder) -> int:
    """Asks for caching_sha2_password, and offers TLS."""
    [port] = free_ports(1)
    folder.make_certificates()
    setup = folder.write(
        "setup.sql",
        f"CREATE DATABASE {NAME};\nCREATE USER {NAME} IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO {NAME};\n"
        "DROP USER root@localhost;\n",
    )
    flags = ["--no-defaults", f"--datadir={folder.path}/data", "--skip-log-bin", "--performance-schema=OFF"]
    flags += ["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF", "--innodb-redo-log-capacity=8M"]
    flags += [f"--ssl-cert={folder.path}/server.pem", f"--ssl-key={folder.path}/server.key"]
    folder.run("mysqld", *flags, "--initialize-insecure")
    folder.start("mysqld", *flags, f"--bind-address={LOOPBACK}", f"--port={port}", "--mysqlx=OFF",
                 f"--socket={folder.path}/socket", f"--init-file={setup}", "--skip-name-resolve")  # fmt: skip
    folder.wait_for_log("ready for connections")
    return port


def s3(folder: ServerFolder) -> int:
    """SeaweedFS with one bucket, over plain HTTP. It checks signatures."""
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{protocol}" for part in parts for protocol in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    folder.strays += [Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock") for part in parts]
    keys = {"accessKey": NAME, "secretKey": PASSWORD}
    identity = {"name": NAME, "credentials": [keys], "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
    settings = ports | {
        "dir": folder.path,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.telemetry": "false",
        # Without this, it waits for seconds to elect itself.
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "filer.localSocket": folder.path / "filer.sock",
        "s3.localSocket": folder.path / "s3.sock",
        "s3.port.iceberg": 0,
        "s3.config": folder.write("s3.json", json.dumps({"identities": [identity]})),
    }
    folder.start("weed", "server", "-s3", *(f"-{name}={value}" for name, value in settings.items()))
    folder.wait_for_log("Start Seaweed S3 API Server")
    master = f"-master={LOOPBACK}:{ports['master.port']}.{ports['master.port.grpc']}"
    filer = f"-filer={LOOPBACK}:{ports['filer.port']}.{ports['filer.port.grpc']}"
    folder.run("weed", "shell", master, filer, stdin=f"s3.bucket.create -name {NAME}\n")
    folder.wait_for_log(f"created bucket {NAME}")
    return ports["s3.port"]


KINDS = {"postgres": postgres, "redis": redis, "redis-tls": partial(redis, with_tls=True), "mysql": mysql, "s3": s3}
