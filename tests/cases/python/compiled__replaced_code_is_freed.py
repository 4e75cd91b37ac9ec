import weakref

SOURCE = """
def replace(is_due, code):
    if is_due:
        replace.__code__ = code
"""


def main():
    space = {}
    exec(SOURCE, space)
    old = weakref.ref(space["replace"].__code__)
    for is_due in (False, False, True):
        space["replace"](is_due, main.__code__)
    return old() is None
