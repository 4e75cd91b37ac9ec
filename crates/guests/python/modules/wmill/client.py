"""The client's names. `stepbox validate` reads what this file binds, and warns of any other name that a step uses."""

import json
import os
from types import FunctionType as _FunctionType
from typing import Any, Literal

from _stepbox.errors import unsupported

from . import _context, _jobs, _s3, _values
from ._calls import lacking, stubbable
from ._jobs import task as task
from ._s3 import parse_s3_object as parse_s3_object
from ._values import parse_resource_syntax as parse_resource_syntax
from ._values import parse_variable_syntax as parse_variable_syntax
from .s3_reader import S3BufferedReader as S3BufferedReader
from .s3_types import Boto3ConnectionSettings as Boto3ConnectionSettings
from .s3_types import DuckDbConnectionSettings as DuckDbConnectionSettings
from .s3_types import PolarsConnectionSettings as PolarsConnectionSettings
from .s3_types import S3FsArgs as S3FsArgs
from .s3_types import S3FsClientKwargs as S3FsClientKwargs
from .s3_types import S3Object as S3Object
from .s3_types import StorageOptions as StorageOptions

__getattr__ = lacking

JobStatus = Literal["RUNNING", "WAITING", "COMPLETED"]


def _content(stub: object) -> bytes:
    """Text is the content of an object, and any other stub stands for its own JSON."""
    return (stub if isinstance(stub, str) else json.dumps(stub)).encode()


append_to_result_stream = stubbable(_context.append_to_result_stream)
get_progress = stubbable(_context.get_progress)
get_resume_urls = stubbable(_context.get_resume_urls)
get_root_job_id = stubbable(_context.get_root_job_id)
get_workspace = stubbable(_context.get_workspace)
set_progress = stubbable(_context.set_progress)
stream_result = stubbable(_context.stream_result)
username_to_email = stubbable(_context.username_to_email)
whoami = stubbable(_context.whoami)
worker_is_draining = stubbable(_context.worker_is_draining)

cancel_job = stubbable(_jobs.cancel_job)
get_job = stubbable(_jobs.get_job)
get_job_status = stubbable(_jobs.get_job_status)
get_result = stubbable(_jobs.get_result)
run_flow = stubbable(_jobs.run_flow)
run_flow_async = stubbable(_jobs.run_flow_async)
run_script = stubbable(_jobs.run_script)
run_script_async = stubbable(_jobs.run_script_async)
run_script_by_hash = stubbable(_jobs.run_script_by_hash)
run_script_by_hash_async = stubbable(_jobs.run_script_by_hash_async)
run_script_by_path = stubbable(_jobs.run_script_by_path)
run_script_by_path_async = stubbable(_jobs.run_script_by_path_async)
run_script_by_path_sync = stubbable(_jobs.run_script_by_path_sync)
run_script_sync = stubbable(_jobs.run_script_sync)
wait_job = stubbable(_jobs.wait_job)

boto3_connection_settings = stubbable(_s3.boto3_connection_settings, Boto3ConnectionSettings)
delete_s3_object = stubbable(_s3.delete_s3_object)
duckdb_connection_settings = stubbable(_s3.duckdb_connection_settings, DuckDbConnectionSettings)
load_s3_file = stubbable(_s3.load_s3_file, _content)
load_s3_file_reader = stubbable(_s3.load_s3_file_reader, lambda stub: S3BufferedReader(_content(stub)))
polars_connection_settings = stubbable(_s3.polars_connection_settings, PolarsConnectionSettings)
write_s3_file = stubbable(_s3.write_s3_file, lambda stub: S3Object(stub or {}))

get_flow_user_state = stubbable(_values.get_flow_user_state)
get_resource = stubbable(_values.get_resource)
get_shared_state = stubbable(_values.get_shared_state)
get_shared_state_pickle = stubbable(_values.get_shared_state_pickle)
get_state = stubbable(_values.get_state)
get_variable = stubbable(_values.get_variable)
set_flow_user_state = stubbable(_values.set_flow_user_state)
set_resource = stubbable(_values.set_resource)
set_shared_state = stubbable(_values.set_shared_state)
set_shared_state_pickle = stubbable(_values.set_shared_state_pickle)
set_state = stubbable(_values.set_state)
set_variable = stubbable(_values.set_variable)


class Windmill:
    """The same functions as methods. Those here have other names, defaults or orders, as in Windmill's client."""

    get_boto3_connection_settings = staticmethod(boto3_connection_settings)
    get_duckdb_connection_settings = staticmethod(duckdb_connection_settings)
    get_polars_connection_settings = staticmethod(polars_connection_settings)

    def __init__(
        self, base_url: str | None = None, token: str | None = None, workspace: str | None = None, verify: bool = True
    ) -> None:
        own_url = os.environ.get("WM_BASE_URL")
        if base_url not in (None, own_url) or workspace not in (None, os.environ.get("WM_WORKSPACE")):
            raise unsupported("a wmill.Windmill client for another server or workspace")
        self.workspace = _context.get_workspace()
        self.token = token or os.environ.get("WM_TOKEN")
        self.base_url = f"{own_url}/api"
        self.path = os.environ.get("WM_JOB_PATH")
        self.verify = verify

    def __getattr__(self, name: str) -> Any:
        if name in ("version", "state_path", "client", "headers"):
            # Windmill has these as attributes, so there is no call to fail later.
            return lacking(name)()
        return lacking(name)

    @property
    def user(self) -> dict[str, Any]:
        return whoami()

    @property
    def state(self) -> Any:
        return get_state()

    @state.setter
    def state(self, value: Any) -> None:
        set_state(value)

    def set_resource(self, value: Any, path: str, resource_type: str = "any") -> None:
        set_resource(path, value, resource_type)

    @stubbable
    def run_script(
        self,
        path: str | None = None,
        hash_: str | None = None,
        args: _jobs.Arguments = None,
        timeout: _jobs.Timeout = None,
        verbose: bool = False,
        cleanup: bool = True,
        assert_result_is_not_none: bool = False,
        tag: str | None = None,
    ) -> Any:
        return _jobs.run_script(path, hash_, args, timeout, assert_result_is_not_none=assert_result_is_not_none)

    @stubbable
    def run_script_by_path(self, path: str, args: _jobs.Arguments = None, *others: Any, **options: Any) -> Any:
        return self.run_script(path, None, args, *others, **options)

    @stubbable
    def run_script_by_hash(self, hash_: str, args: _jobs.Arguments = None, *others: Any, **options: Any) -> Any:
        return self.run_script(None, hash_, args, *others, **options)

    @stubbable
    def run_script_async(
        self,
        path: str | None = None,
        hash_: str | None = None,
        args: _jobs.Arguments = None,
        scheduled_in_secs: float | None = None,
        tag: str | None = None,
    ) -> str:
        return _jobs.start_script(path, hash_, args, scheduled_in_secs)


_HELPERS = ("lacking", "stubbable", "unsupported")
__all__ = [name for name in globals() if not name.startswith("_") and name not in _HELPERS]

# On the class, where steps also call them and their tests patch them.
for _name in __all__:
    if isinstance(globals()[_name], _FunctionType) and _name not in vars(Windmill):
        setattr(Windmill, _name, staticmethod(globals()[_name]))
