from typing import TYPE_CHECKING

import greeter

if TYPE_CHECKING:
    from f.a.names import Name


def main(name: "Name"):
    return greeter.greet(name)
