from datetime import date


def main(day: date):
    return day
