import unittest


def median(values):
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


class TestMedian(unittest.TestCase):
    def test_odd(self):
        print("odd:", median([3, 1, 2]))
        self.assertEqual(median([3, 1, 2]), 2)

    def test_even(self):
        print("even:", median([4, 1, 3, 2]))
        self.assertEqual(median([4, 1, 3, 2]), 2.5)


if __name__ == "__main__":
    unittest.main(verbosity=2)
