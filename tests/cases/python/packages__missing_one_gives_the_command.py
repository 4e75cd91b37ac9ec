import not_installed


def main():
    return not_installed.VERSION
