import io
import warnings

from tqdm import tqdm
from tqdm.auto import trange
from tqdm.contrib.concurrent import thread_map


def main():
    bar = io.StringIO()
    with warnings.catch_warnings(action="error"):
        results = [sum(tqdm([1, 2, 3], file=bar)), list(trange(2, file=bar)), thread_map(abs, [-1, -2], file=bar)]
    return [*results, "3/3" in bar.getvalue()]
