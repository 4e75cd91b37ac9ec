import numpy as np


def main():
    return int(np.array([5.0, 10.0, 15.0]).mean())
