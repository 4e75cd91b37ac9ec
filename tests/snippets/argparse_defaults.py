import argparse


def main():
    parser = argparse.ArgumentParser(prog="loan", description="Monthly payment of a loan")
    parser.add_argument("--principal", type=float, default=250_000)
    parser.add_argument("--rate", type=float, default=6.5, help="annual rate in percent")
    parser.add_argument("--years", type=int, default=30, choices=[15, 30])
    args = parser.parse_args()
    print(args)

    r, n = args.rate / 1200, args.years * 12
    payment = args.principal * r / (1 - (1 + r) ** -n)
    print(f"Monthly payment: ${payment:,.2f}")

    try:
        parser.parse_args(["--rate", "high"])
    except SystemExit as e:
        print("bad arguments exit with", e.code)


if __name__ == "__main__":
    main()
