import ctypes


def main():
    return ctypes.sizeof(ctypes.c_int)
