def main():
    value = {"items": []}
    value["items"].append(value)
    return value
