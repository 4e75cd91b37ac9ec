#!/usr/bin/env python3
"""Validate card numbers with the Luhn checksum."""

import sys


def luhn(number: str) -> bool:
    digits = [int(c) for c in number if c.isdigit()][::-1]
    return (sum(digits[::2]) + sum(sum(divmod(d * 2, 10)) for d in digits[1::2])) % 10 == 0


def main(argv: list[str] | None = None) -> int:
    numbers = argv or ["4111 1111 1111 1111", "4111 1111 1111 1112", "79927398713"]
    for number in numbers:
        print(f"{number:>20}  {'✓ valid' if luhn(number) else '✗ invalid'}")
    print(__doc__)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
