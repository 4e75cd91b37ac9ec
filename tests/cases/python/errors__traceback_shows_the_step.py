def check():
    raise ValueError("no stock")


async def main():
    print("loading", end="")
    check()
