def main():
    value = None
    for _ in range(200_000):
        value = ValueError(value)
    return len(repr(value))
