REGISTRY = []


def register(plugin):
    REGISTRY.append(plugin.__name__)
    return plugin


class Base:
    pass


@register
class First(Base):
    pass


def main():
    # As a library would find them. A step that names the method has nothing run ahead.
    return [REGISTRY, [each.__name__ for each in vars(type)["__subclasses__"](Base)]]
