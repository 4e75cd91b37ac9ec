import locale


def main():
    before = locale.setlocale(locale.LC_ALL)
    for name in ("C", "C.UTF-8", before):
        locale.setlocale(locale.LC_ALL, name)
    locale.setlocale(locale.LC_TIME, "")
    try:
        locale.setlocale(locale.LC_ALL, "")
    except locale.Error as error:
        print("fr_FR" in str(error))
    locale.setlocale(locale.LC_ALL, "de_DE")
