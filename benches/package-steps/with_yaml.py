import yaml


def main():
    return yaml.safe_load("10")
