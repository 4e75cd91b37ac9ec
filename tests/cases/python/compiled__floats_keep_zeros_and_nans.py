import math
import zlib

NUMBERS = [
    0.0,
    -0.0,
    0,
    1,
    -1,
    0.5,
    -2.5,
    3,
    1e308,
    5e-324,
    2**53 + 1,
    float(2**53),
    1e19,
    math.inf,
    -math.inf,
    math.nan,
]
OPERATIONS = [
    lambda a, b: [a + b, a - b, a * b, -a, abs(a), -(a * 1.0), a * 0.0 + b],
    lambda a, b: [a < b, a <= b, a == b, a != b, a + 0 > b + 0, a * 1.0 == b, not a * b],
    lambda a, b: [min(a, b), max(a, b), min(a * 1.0, b * 1.0), max(a * 1.0, b, 0.0)],
    lambda a, b: a / b,
    lambda a, b: a % b,
    lambda a, b: a // b,
    lambda a, b: (a * 1.0) ** 2,
    lambda a, b: [int(a * 1.0), float(b), float(b + 0)],
    lambda a, b: math.sqrt(a),
]


def attempt(operation, a, b):
    try:
        return operation(a, b)
    except (ArithmeticError, ValueError) as error:
        return type(error).__name__


def main():
    results = [attempt(operation, a, b) for operation in OPERATIONS for a in NUMBERS for b in NUMBERS]
    return [zlib.crc32(repr(results).encode()), repr([attempt(operation, -0.0, 0) for operation in OPERATIONS])]
