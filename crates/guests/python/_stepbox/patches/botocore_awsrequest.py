"""Lets boto3 upload. It would wait on the socket for `100 Continue`, and the host sends each request whole."""

from typing import Any


def apply(module: Any) -> None:
    request = module.AWSConnection.request

    def request_at_once(
        connection: Any, method: str, url: str, body: object = None, headers: Any = None, *others: Any, **options: Any
    ) -> Any:
        headers = {name: value for name, value in (headers or {}).items() if name.lower() != "expect"}
        return request(connection, method, url, body, headers, *others, **options)

    module.AWSConnection.request = request_at_once
