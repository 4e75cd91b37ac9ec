import gc
import weakref


class Unused:
    pass


def helper():
    pass


def main():
    global Unused, helper
    references = [weakref.ref(Unused), weakref.ref(helper)]
    del Unused, helper
    gc.collect()
    return [reference() is None for reference in references]
