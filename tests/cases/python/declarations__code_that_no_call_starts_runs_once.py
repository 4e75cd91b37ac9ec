CALLS = []
type Noted = CALLS.append(1) or print("once")
VALUE = Noted.__value__


def main():
    return CALLS
