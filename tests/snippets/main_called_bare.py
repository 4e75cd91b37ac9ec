import re
from collections import Counter

TEXT = """
It was the best of times, it was the worst of times, it was the age of wisdom,
it was the age of foolishness, it was the epoch of belief.
"""


def main():
    words = re.findall(r"[a-z']+", TEXT.lower())
    counts = Counter(words)
    print(f"{len(words)} words, {len(counts)} unique")
    for word, count in counts.most_common(6):
        print(f"{word:<8} {'█' * count} {count}")


main()
