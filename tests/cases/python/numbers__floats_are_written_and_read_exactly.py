"""The answers to compare with come from `decimal`, the format `e` and `float`, which have no fast path of ours."""

import decimal
import json
import math
import random


def generated(rng):
    match rng.randrange(5):
        case 0:
            number = rng.random() * 10 ** rng.randint(-8, 18)
        case 1:
            number = float(f"{rng.randrange(10 ** rng.randint(1, 17))}e{rng.randint(-20, 2)}")
        case 2:
            number = rng.randrange(2 ** rng.randint(1, 53)) / 2 ** rng.randrange(12)
        case 3:
            number = 2.0 ** rng.randint(-25, 60)
        case 4:
            number = 10.0 ** rng.randint(-8, 18)
    return rng.choice([1, -1]) * math.nextafter(number, rng.choice([0, math.inf]), steps=rng.choice([0, 0, 1, 2]))


def is_exact(number, places):
    exact, written = decimal.Decimal(number), decimal.Decimal(repr(number))
    fewest = next(text for count in range(17) if float(text := f"{number:.{count}e}") == number)
    # Beside a power of two, a shorter one may be found that is not the nearest of its length.
    is_shortest = written == decimal.Decimal(fewest) or (abs(math.frexp(number)[0]) == 0.5 and float(written) == number)
    rounded = f"{exact:.{places}f}"
    halfway = (exact + decimal.Decimal(math.nextafter(number, 0))) / 2
    texts = [f"{near:.{count}e}" for near in [exact, halfway] for count in [15, 16, 17]] + [repr(number)]
    return (
        is_shortest
        and json.dumps(number) == repr(number)
        and f"{number:.{places}f}" == rounded
        and repr(round(number, places)) == repr(float(rounded))
        and all(json.loads(text).hex() == float(text).hex() for text in texts)
    )


def main(seed: int, count: int):
    rng = random.Random(seed)
    trials = [(generated(rng), rng.choice([0, 1, 2, 2, rng.randrange(25)])) for _ in range(count)]
    return [(number.hex(), places) for number, places in trials if not is_exact(number, places)][:5]
