try:
    import shouter  # noqa: F401
except ImportError:
    pass


def greet(name):
    return f"Hello, {name}"
