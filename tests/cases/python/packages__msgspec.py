import msgspec


class Point(msgspec.Struct):
    x: int


def main():
    try:
        msgspec.json.decode(b'{"x": "a"}', type=Point)
    except msgspec.ValidationError as error:
        return [str(error), msgspec.msgpack.decode(msgspec.msgpack.encode(Point(1)))]
