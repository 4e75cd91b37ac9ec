import heapq
import sys
from functools import lru_cache
from itertools import islice

sys.setrecursionlimit(10000)


@lru_cache(maxsize=None)
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def shortest_paths(graph, source):
    heap, seen = [(0, source)], set()
    while heap:
        dist, node = heapq.heappop(heap)
        if node not in seen:
            seen.add(node)
            yield node, dist
            for neighbor, weight in graph.get(node, {}).items():
                heapq.heappush(heap, (dist + weight, neighbor))


graph = {"A": {"B": 4, "C": 1}, "C": {"B": 2, "D": 7}, "B": {"D": 1}, "D": {"E": 3}}
print(dict(islice(shortest_paths(graph, "A"), 4)))
print(fib(200), fib.cache_info())
print(depth(3000))
