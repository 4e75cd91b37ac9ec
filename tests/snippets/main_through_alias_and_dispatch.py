import functools


def announce(func):
    @functools.wraps(func)
    def wrapper(*args, **kwargs):
        wrapper.calls += 1
        print(f"-> {func.__name__}{args}")
        return func(*args, **kwargs)

    wrapper.calls = 0
    return wrapper


@announce
def main(mode="report"):
    print(f"running in {mode} mode")


entry_point = main
COMMANDS = {"run": entry_point}


def cli(command, *rest):
    COMMANDS[command](*rest)


cli("run", "audit")
print("calls:", entry_point.calls)
