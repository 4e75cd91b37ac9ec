from typing import ClassVar


class Base:
    pass


if Base:

    class First(Base):
        pass

    Shared = ClassVar[First]
    print("once")


def main():
    return len(Base.__subclasses__())
