LIMIT = 10


def main(a, b=-2, *, missing, flag=False, limit=LIMIT):
    return [a, b, missing, flag, limit]
