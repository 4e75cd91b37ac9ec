import numpy as np


def main():
    try:
        np.linalg.inv(np.zeros((2, 2)))
    except np.linalg.LinAlgError:
        pass
    else:
        raise AssertionError("a singular matrix was inverted")

    values = np.arange(6.0).reshape(2, 3)
    np.save("values.npy", values)
    values.tofile("values.bin")
    assert (np.load("values.npy") == values).all() and np.fromfile("values.bin").sum() == 15
    assert np.cumsum([2**30] * 3)[-1] == 3 * 2**30 and np.prod([2**20, 2**20]) == 2**40
    assert np.allclose(np.fft.irfft(np.fft.rfft([1, 2, 3, 4])), [1, 2, 3, 4])
    return {
        "fit": np.polyfit([1, 2, 3], [3, 5, 7], 1).round(6),
        "sum": np.array([2**30, 2**30]).sum(),
        "day": np.datetime64("2025-01-01") + np.timedelta64(30, "D"),
        "flag": values.any(),
    }
