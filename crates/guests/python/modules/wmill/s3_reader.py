"""The content of an S3 object, as a file."""

import io


class S3BufferedReader(io.BufferedReader):
    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
