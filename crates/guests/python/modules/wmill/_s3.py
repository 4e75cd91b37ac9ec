"""Objects in the host's S3 store, and the settings with which a library reaches the bucket of a resource."""

import os
from typing import Any, BinaryIO

from _stepbox import host
from _stepbox.errors import unsupported

from ._values import get_resource, parse_resource_syntax
from .s3_reader import S3BufferedReader
from .s3_types import Boto3ConnectionSettings, DuckDbConnectionSettings, PolarsConnectionSettings, S3Object

type Location = S3Object | str


def parse_s3_object(s3_object: Location) -> S3Object:
    if not isinstance(s3_object, str):
        return s3_object
    storage, _, key = s3_object.removeprefix("s3://").partition("/")
    if not s3_object.startswith("s3://") or not key:
        raise ValueError(f"{s3_object!r} is not an S3 object; write s3:///KEY, s3://STORAGE/KEY or S3Object(s3=KEY)")
    return S3Object(s3=key, storage=storage or None)


def _request(action: str, s3object: Location, resource: str | None) -> dict[str, Any]:
    parsed = parse_s3_object(s3object)
    if not isinstance(parsed, dict) or not isinstance(parsed.get("s3"), str):
        raise TypeError("an S3 object needs its key as text, as in S3Object(s3='reports/a.csv')")
    return {"kind": "s3", "action": action, "key": parsed["s3"], "storage": parsed.get("storage"), "resource": resource}


def load_s3_file(s3object: Location, s3_resource_path: str | None = None) -> bytes:
    return host.request_now(_request("read", s3object, s3_resource_path))[1]


def load_s3_file_reader(s3object: Location, s3_resource_path: str | None = None) -> S3BufferedReader:
    return S3BufferedReader(load_s3_file(s3object, s3_resource_path))


def write_s3_file(
    s3object: Location | None,
    file_content: BinaryIO | bytes,
    s3_resource_path: str | None = None,
    content_type: str | None = None,
    content_disposition: str | None = None,
) -> S3Object:
    """Without a key, it makes one up."""
    content = file_content.read() if hasattr(file_content, "read") else file_content
    if not isinstance(content, bytes | bytearray | memoryview):
        raise TypeError(f"file_content must be bytes or a binary file, not {type(content).__name__}")
    request = _request("write", s3object or S3Object(s3=""), s3_resource_path)
    request["key"] = request["key"] or f"windmill_uploads/upload_{os.urandom(8).hex()}.file"
    request |= {"content_type": content_type, "content_disposition": content_disposition}
    host.request_now(request, bytes(content))
    return S3Object(s3=request["key"], storage=request["storage"])


def delete_s3_object(s3object: Location, s3_resource_path: str | None = None) -> None:
    host.request_now(_request("delete", s3object, s3_resource_path))


class _Bucket:
    """A resource of the type `s3`."""

    def __init__(self, path: str) -> None:
        if not path:
            # The keys of the host's own store never enter a sandbox.
            raise unsupported("a connection to the workspace's own S3 storage, without the path of an s3 resource,")
        resource = get_resource(parse_resource_syntax(path) or path)
        if not isinstance(resource, dict) or not resource.get("endPoint"):
            raise ValueError(f"{path} is not an s3 resource, since it has no endPoint")
        self.name: str | None = resource.get("bucket")
        self.region: str = resource.get("region") or "us-east-1"
        self.access_key: str | None = resource.get("accessKey")
        self.secret_key: str | None = resource.get("secretKey")
        self.token: str | None = resource.get("token")
        self.uses_paths = bool(resource.get("pathStyle"))
        scheme, _, address = resource["endPoint"].rpartition("://")
        self.uses_tls = scheme == "https" if scheme else bool(resource.get("useSSL", True))
        self.address = f"{address}:{resource['port']}" if resource.get("port") else address
        self.url = f"{'https' if self.uses_tls else 'http'}://{self.address}"


def boto3_connection_settings(s3_resource_path: str = "") -> Boto3ConnectionSettings:
    bucket = _Bucket(s3_resource_path)
    return Boto3ConnectionSettings(
        endpoint_url=bucket.url,
        region_name=bucket.region,
        use_ssl=bucket.uses_tls,
        aws_access_key_id=bucket.access_key,
        aws_secret_access_key=bucket.secret_key,
        **({"aws_session_token": bucket.token} if bucket.token else {}),
    )


def polars_connection_settings(s3_resource_path: str = "") -> PolarsConnectionSettings:
    bucket = _Bucket(s3_resource_path)
    s3fs_args = {
        "endpoint_url": bucket.url,
        "key": bucket.access_key,
        "secret": bucket.secret_key,
        "use_ssl": bucket.uses_tls,
        "cache_regions": False,
        "client_kwargs": {"region_name": bucket.region},
    }
    storage_options = {
        "aws_endpoint_url": bucket.url,
        "aws_access_key_id": bucket.access_key,
        "aws_secret_access_key": bucket.secret_key,
        "aws_region": bucket.region,
        "aws_allow_http": "false" if bucket.uses_tls else "true",
    }
    if bucket.token:
        s3fs_args["token"] = storage_options["aws_session_token"] = bucket.token
    return PolarsConnectionSettings(s3fs_args=s3fs_args, storage_options=storage_options, s3_bucket=bucket.name)


def duckdb_connection_settings(s3_resource_path: str = "") -> DuckDbConnectionSettings:
    bucket = _Bucket(s3_resource_path)
    settings = {
        "s3_url_style": "path" if bucket.uses_paths else None,
        "s3_region": bucket.region,
        "s3_endpoint": bucket.address,
        "s3_use_ssl": None if bucket.uses_tls else "false",
        "s3_access_key_id": bucket.access_key,
        "s3_secret_access_key": bucket.secret_key,
        "s3_session_token": bucket.token,
    }
    literals = {name: str(value).replace("'", "''") for name, value in settings.items() if value}
    statements = "".join(f"SET {name}='{literal}';\n" for name, literal in literals.items())
    return DuckDbConnectionSettings(connection_settings_str=f"INSTALL 'httpfs';\n{statements}", s3_bucket=bucket.name)
