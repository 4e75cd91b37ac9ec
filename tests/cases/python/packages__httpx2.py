import httpx
import httpx2


def main(base):
    answers = [library.post(f"{base}/echo", content="a") for library in (httpx, httpx2)]
    return [[type(answer).__module__.partition(".")[0], answer.json()["body"]] for answer in answers]
