import math


class Holder:
    pass


def same(a, b):
    return a is b


def identities(n):
    big, nan = n * 1000, n * math.inf * 0.0
    copy = other = big + 1
    kept = [big, nan]
    found = [nan in kept, nan * 1.0 in kept, same(big, big), copy is other, same(big + 1, big + 1), same(n + 1, n + 1)]
    return found + [max(big, 5) is big, min(nan, 1.0) is nan, abs(big) is big, float(nan) is nan, int(big) is big]


def shared_values_stay(n):
    total, ratio, holder, items, counts, seen = n * 1000, n / 3, Holder(), [n * 1000], {"a": n * 1000}, []
    holder.value = n * 1000

    def bump():
        nonlocal n
        n += 1000
        return n

    for _ in range(3):
        seen += [total, ratio, holder.value, items[0], counts["a"], n + bump() + n]
        seen.append(total + (total := total + 1))
        ratio += 1.0
        holder.value += 1
        items[0] += 1
        counts["a"] += 1
    return seen


def main():
    return [identities(3), shared_values_stay(3)]
