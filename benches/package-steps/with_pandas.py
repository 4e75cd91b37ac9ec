import pandas as pd


def main():
    orders = pd.DataFrame({"item": ["tea", "jam", "tea", "jam"], "count": [4, 1, 6, 2]})
    return orders.groupby("item")["count"].sum().to_dict()["tea"]
