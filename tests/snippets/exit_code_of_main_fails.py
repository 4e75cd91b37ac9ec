import sys

config = {"host": "db.internal", "port": "54x2"}


def main():
    problems = [f"missing key: {key}" for key in ("host", "port", "user") if key not in config]
    if not config["port"].isdigit():
        problems.append(f"port is not a number: {config['port']!r}")
    for problem in problems:
        print("ERROR", problem)
    return 2 if problems else 0


if __name__ == "__main__":
    raise SystemExit(main())
