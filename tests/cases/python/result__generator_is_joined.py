def main():
    yield "a"
    yield "b"
