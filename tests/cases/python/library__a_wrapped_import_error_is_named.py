def main():
    try:
        import ctypes
    except ImportError as error:
        raise RuntimeError("install the extra `http`") from error
    return ctypes
