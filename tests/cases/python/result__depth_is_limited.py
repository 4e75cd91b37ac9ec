def main():
    node = None
    for _ in range(5000):
        node = {"next": node}
    return node
