import logging
import sys

logging.basicConfig(level=logging.INFO, format="%(levelname)-8s %(name)s %(funcName)s:%(lineno)d %(message)s")
logger = logging.getLogger(__name__)


def load(rows):
    good = []
    for i, row in enumerate(rows, 1):
        logger.debug("row %d: %r", i, row)
        try:
            good.append(float(row))
        except ValueError as e:
            logger.warning("skipping row %d: %s", i, e)
    return good


print("starting", end="... ")
print("ok")
values = load(["1.5", "n/a", "2.25", ""])
logger.info("loaded %d values", len(values))
print("2 rows were skipped", file=sys.stderr)
sys.stdout.write(f"sum = {sum(values)}\n")
