def main():
    try:
        import ctypes as backend
    except ImportError:
        import a_fallback as backend
    return backend
