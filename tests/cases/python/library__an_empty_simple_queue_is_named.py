import queue


def main():
    items = queue.SimpleQueue()
    items.put(1)
    print(items.get())
    try:
        items.get(timeout=0.001)
    except queue.Empty:
        print("empty")
    items.get()
