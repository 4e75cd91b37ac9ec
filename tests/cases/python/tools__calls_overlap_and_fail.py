import asyncio


async def main():
    assert {"echo", "fail", "meet"} <= set(tools)
    results = [await tools.echo(a=1), tools.echo.sync(self=2), await asyncio.gather(tools.meet(), tools["meet"]())]
    try:
        await tools.fail()
    except tools.ToolError as error:
        return [*results, "out of stock" if "out of stock" in str(error) else repr(error)]
