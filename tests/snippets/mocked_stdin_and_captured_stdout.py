import io
import sys
from contextlib import redirect_stdout


def main():
    n = int(input())
    numbers = list(map(int, sys.stdin.readline().split()))
    best = current = numbers[0]
    for x in numbers[1:n]:
        current = max(x, current + x)
        best = max(best, current)
    print(best)


tests = [("9\n-2 1 -3 4 -1 2 1 -5 4\n", "6"), ("3\n-3 -1 -2\n", "-1")]
for i, (given, expected) in enumerate(tests, 1):
    sys.stdin = io.StringIO(given)
    with redirect_stdout(io.StringIO()) as captured:
        main()
    got = captured.getvalue().strip()
    assert got == expected, f"test {i}: expected {expected}, got {got}"
    print(f"Test {i} passed ✅ ({got})")
