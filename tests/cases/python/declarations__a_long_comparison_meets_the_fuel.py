A, B = [], []
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
A, B = [A, A, A, A, A, A, A, A], [B, B, B, B, B, B, B, B]
SAME = A == B


def main():
    return SAME
