def to_roman(n):
    """Convert an integer to a Roman numeral.

    >>> to_roman(1994)
    'MCMXCIV'
    >>> [to_roman(i) for i in (4, 9, 40)]
    ['IV', 'IX', 'XL']
    >>> to_roman(0)
    Traceback (most recent call last):
        ...
    ValueError: out of range
    """
    if not 0 < n < 4000:
        raise ValueError("out of range")
    values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1]
    out = ""
    for value, symbol in zip(values, "M CM D CD C XC L XL X IX V IV I".split()):
        count, n = divmod(n, value)
        out += symbol * count
    return out


if __name__ == "__main__":
    import doctest

    print(doctest.testmod(verbose=True))
