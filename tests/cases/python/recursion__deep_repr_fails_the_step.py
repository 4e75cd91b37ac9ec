def main():
    value = []
    for _ in range(200_000):
        value = [value]
    return len(repr(value))
