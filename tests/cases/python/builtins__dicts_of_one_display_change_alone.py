def main():
    rows = [{"id": number, "tags": [], "name": "row"} for number in range(8)]
    del rows[5]["id"]
    rows[6].update(a=1, b=2, c=3, d=4)
    rows[7]["tags"].append("last")
    twice = [{"a": 0, key: 1, "b": 2} for key in ["a"] * 8]
    mixed = [{key: 0, "b": 1} for key in ["a"] * 8 + ["c", 1]]
    return [[list(row.items()) for row in rows[4:]], twice[-1], [list(row) for row in mixed[-3:]]]
