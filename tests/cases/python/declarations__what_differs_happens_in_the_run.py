import os
import time
from dataclasses import dataclass
from random import random


class Base:
    pass


@dataclass
class Settings(Base):
    region: str = os.environ["REGION"]


print("loading")
STARTED, DRAWN = time.time(), random()


def main():
    subclasses = vars(type)["__subclasses__"](Base)
    return [Settings().region, len(subclasses), time.time() - STARTED < 600, DRAWN != random()]
