import zlib

EDGES = [0, 1, 5, 6, 256, 257, 2**30 - 1, 2**30, 2**31, 2**32, 2**53 + 1, 2**61, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
NUMBERS = EDGES + [-edge for edge in EDGES[1:]] + [2**128 - 1, 2**128, True]


def operations(a, b):
    yield [a + b, a - b, a * b, a & b, a | b, a ^ b, -a, ~a, abs(a), min(a, b), max(a, b), a < b, a == b]
    yield [(a + 0) + (b + 0), (a + 0) - (b + 0), (a + 0) * (b + 0), -(a + 0), abs(a + 0), (a + 0) >= (b + 0)]
    yield [a % 8, a // 8, a % 7, a // 7, (a + 0) % -3, a * 2654435761, (a + 0) * 1103515245, a**2, a < b * 1.0]
    if b:
        yield [a // b, a % b, a / b, (a + 0) // (b + 0), (a + 0) % (b + 0), (a + 0) / (b + 0)]
    yield [a << b % 70, a >> b % 140, (a + 0) << 33, (a + 0) >> 63]


def generator_of_64_bits(state):
    for _ in range(300):
        state = (state * 6364136223846793005 + 1442695040888963407) & 0xFFFFFFFFFFFFFFFF
        state ^= state >> 29
        state = state * 0xBF58476D1CE4E5B9 % 2**64
    return str(state)


def grow_and_shrink():
    total, seen = 250, []
    for step in [3, 4, 2**30, 2**60, 2**63, -(2**63), -(2**60), -(2**30), -300, -(2**40), 2**40, 43]:
        total += step
        seen.append(str(total))
    return seen


def main():
    results = [row for a in NUMBERS for b in NUMBERS for row in operations(a, b)]
    return [len(results), zlib.crc32(repr(results).encode()), generator_of_64_bits(1), grow_and_shrink()]
