import os


def main():
    os.environ["TZ"] = "Etc/UTC"
    os.environ["TZ"] = "Asia/Tokyo"
