COUNT = 1
BOTH = (COUNT := COUNT + 1), print("once")


def main():
    return COUNT
