def main():
    return sum([1, 2, 3, 4])
