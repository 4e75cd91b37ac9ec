def main(**kwargs):
    return [list(kwargs), str(kwargs["a"] + 1), list(kwargs["m"])]
