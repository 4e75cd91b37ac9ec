import copy
import pickle
from collections import namedtuple

Point = namedtuple("Point", "x y")


def manhattan(a, b):
    return abs(a.x - b.x) + abs(a.y - b.y)


class Route:
    def __init__(self, stops, metric):
        self.stops = stops
        self.metric = metric

    def length(self):
        return sum(map(self.metric, self.stops, self.stops[1:]))


route = Route([Point(0, 0), Point(3, 4), Point(5, 1)], manhattan)
with open("route.pkl", "wb") as f:
    pickle.dump(route, f)
with open("route.pkl", "rb") as f:
    loaded = pickle.load(f)

print(type(loaded), loaded.stops, loaded.length())
print("same function:", loaded.metric is manhattan)
longer = copy.deepcopy(loaded)
longer.stops.append(Point(0, 0))
print(loaded.length(), longer.length())
