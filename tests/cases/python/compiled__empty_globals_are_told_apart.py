import types


class Anything(dict):
    def __missing__(self, name):
        return name


def find():
    return len


def main():
    spaces = [{}, {}, {}, Anything()]
    return [str(types.FunctionType(find.__code__, space)()) == "len" for space in spaces]
