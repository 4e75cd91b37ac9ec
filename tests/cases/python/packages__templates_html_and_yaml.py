import yaml
from bs4 import BeautifulSoup
from jinja2 import Template


def main():
    data = yaml.safe_load("name: a & b")
    page = Template("<b>{{ name }}</b>", autoescape=True).render(data)
    return [page, BeautifulSoup(page, "html.parser").select_one("b").text, yaml.safe_dump(data)]
