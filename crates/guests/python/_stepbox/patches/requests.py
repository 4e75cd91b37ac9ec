"""Puts what `requests` imports in the middle of each request into the image. urllib3's patch carries it."""

import netrc  # noqa: F401


def apply(module: object) -> None:
    """Importing this file has done the work."""
