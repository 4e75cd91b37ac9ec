"""The one error that is shown without a traceback."""


class BuildError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""
