from urllib.request import ProxyHandler, build_opener


def main(base):
    build_opener(ProxyHandler({"http": base})).open(f"{base}/echo")
