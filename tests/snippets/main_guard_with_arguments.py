def collatz_length(n):
    steps = 1
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def main(limit=10):
    print(f"Searching below {limit:,}...")
    best = max(range(1, limit), key=collatz_length)
    return best, collatz_length(best)


if __name__ == "__main__":
    start, length = main(1000)
    print(f"Longest chain starts at {start} ({length} terms)")
