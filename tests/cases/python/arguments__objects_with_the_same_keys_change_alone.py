import gc


def main(rows):
    rows[0][1] = "not a text key"
    del rows[1]["a"]
    rows[2].clear()
    rows[3]["a"] = rows[3].pop("a")
    rows[4]["b"]["k"] = 1
    gc.collect()
    return [repr(row) for row in rows]
