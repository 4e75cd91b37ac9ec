import math
import random
import statistics as st
from fractions import Fraction
from itertools import product

random.seed(42)
rolls = [random.randint(1, 6) + random.randint(1, 6) for _ in range(2000)]
exact = Fraction(sum(a + b == 7 for a, b in product(range(1, 7), repeat=2)), 36)

print("=" * 32)
print("Two dice".center(32))
print("=" * 32)
print(f"P(7): simulated {rolls.count(7) / len(rolls):.4f}, exact {exact}")
print(f"{st.mean(rolls)=:.3f} {st.stdev(rolls)=:.3f}")
print("quartiles:", st.quantiles(rolls, n=4))
print("sample:", random.sample(range(100), 5))
print("poker hands:", f"{math.comb(52, 5):,}", "| 25! =", math.factorial(25))
