"""What NOTIFY delivers."""


class Notify:
    """Also serves as the pair of `pid` and `channel` that it once was."""

    __module__ = "psycopg2.extensions"

    def __init__(self, pid: int, channel: str, payload: str = "") -> None:
        self.pid = pid
        self.channel = channel
        self.payload = payload

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> int | str:
        return (self.pid, self.channel)[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Notify):
            return vars(self) == vars(other)
        return (self.pid, self.channel) == other

    def __hash__(self) -> int:
        return hash((self.pid, self.channel, self.payload) if self.payload else (self.pid, self.channel))

    def __repr__(self) -> str:
        return f"Notify({self.pid!r}, {self.channel!r}, {self.payload!r})"
