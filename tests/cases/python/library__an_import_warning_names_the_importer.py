import warnings


def main():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        __import__("sre_constants")
    return [[each.category.__name__, each.filename.rpartition("/")[2], each.lineno] for each in caught]
