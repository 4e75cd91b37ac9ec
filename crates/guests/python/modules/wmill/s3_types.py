"""Dictionaries whose keys can also be read as attributes."""

from typing import Any


class _Fields(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class S3Object(_Fields):
    """Has `s3`, the key of the object, and may have `storage`."""


class Boto3ConnectionSettings(_Fields):
    pass


class DuckDbConnectionSettings(_Fields):
    pass


class PolarsConnectionSettings(_Fields):
    pass


class S3FsArgs(_Fields):
    pass


class S3FsClientKwargs(_Fields):
    pass


class StorageOptions(_Fields):
    pass
