COUNT = 0
while True:
    COUNT = COUNT + 1
    if COUNT == 3:
        break


def main():
    return COUNT
