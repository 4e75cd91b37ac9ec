"""Code mode: the tools of other MCP servers."""

import os
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

from ._errors import BadArgsError
from ._json import dumps
from ._protocol import Request, handle_of, request, value_of
from ._runner import Runner

ServerConfig: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def with_servers(runner: Runner, config: ServerConfig) -> Runner:
    """Connects, and gives a runner that has the servers' tools too."""
    connected = runner.call(_connect_request(config))
    servers = handle_of(connected)
    try:
        for warning in value_of(connected):
            # The line that made the `Sandbox` is to blame.
            warnings.warn(warning, RuntimeWarning, stacklevel=3)
        return Runner(runner.options, runner.engine, servers)
    except BaseException:
        runner.call(request("close_servers", servers))
        raise


def _connect_request(config: ServerConfig) -> Request:
    if isinstance(config, str | os.PathLike):
        return request("connect_file", None, dumps({"path": os.path.abspath(config)}))
    if not isinstance(config, Mapping):
        raise TypeError(f"`tools_from` takes a path or a dict, not {type(config).__name__}")
    try:
        return request("connect", None, dumps(config))
    except (TypeError, ValueError) as error:
        raise BadArgsError(f"`tools_from` is not JSON: {error}") from None
