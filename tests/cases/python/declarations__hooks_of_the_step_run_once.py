CALLS = []


class Base:
    def __init_subclass__(cls):
        CALLS.append(cls.__name__)
        print("new", cls.__name__)


class First(Base):
    pass


def main():
    return CALLS
