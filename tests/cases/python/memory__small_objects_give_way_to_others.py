def main():
    """Each of these takes more than half of the memory."""
    sizes = [len([str(number) for number in range(500_000)])]
    sizes.append(len(bytes(26 << 20)))
    sizes.append(len([f"{number:200}" for number in range(110_000)]))
    return sizes
