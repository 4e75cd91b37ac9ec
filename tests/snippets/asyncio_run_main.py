import asyncio


async def fetch_price(symbol, hops):
    print(f"fetching {symbol}")
    for _ in range(hops):
        await asyncio.sleep(0)
    if symbol == "???":
        raise ValueError(f"unknown symbol {symbol}")
    print(f"got {symbol}")
    return {symbol: len(symbol) * 10.5}


async def main():
    results = await asyncio.gather(
        fetch_price("AAPL", 3), fetch_price("IBM", 1), fetch_price("???", 2), return_exceptions=True
    )
    try:
        await asyncio.wait_for(asyncio.sleep(60), timeout=0.01)
    except asyncio.TimeoutError:
        print("slow feed timed out")
    return results


result = asyncio.run(main())
print(result)
