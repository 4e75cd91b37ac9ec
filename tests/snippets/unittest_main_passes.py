import io
import unittest
from unittest.mock import patch


def get_rate(currency):
    raise ConnectionError("no rates available")


def convert(amount, currency):
    if amount < 0:
        raise ValueError("amount must not be negative")
    return round(amount * get_rate(currency), 2)


class TestConvert(unittest.TestCase):
    def setUp(self):
        print("running", self.id())

    @patch("__main__.get_rate", return_value=1.1)
    def test_uses_rate(self, rate):
        self.assertEqual(convert(10, "EUR"), 11.0)
        rate.assert_called_once_with("EUR")

    def test_negative(self):
        with self.assertRaisesRegex(ValueError, "negative"):
            convert(-1, "EUR")


if __name__ == "__main__":
    # The runner's own report includes the elapsed time, so keep it out of the output.
    unittest.main(testRunner=unittest.TextTestRunner(stream=io.StringIO()))
    print("unreachable: unittest.main() exits")
