import querystring from "node:querystring";
import { fileURLToPath, pathToFileURL } from "node:url";

export function main() {
  const url = new URL("../b c?x=1&x=2&é=a+b#top", "https://user@Bücher.example:443/a/d/");
  const parsed = [url.href, url.origin, url.port, url.pathname, url.searchParams.getAll("x"), [...url.searchParams]];
  url.searchParams.set("x", "a&b ~");
  url.port = 8080;
  const changed = url.href;
  url.search = "z=%ff%&a";
  url.searchParams.sort();
  return {
    parsed,
    changed,
    sorted: [url, url.searchParams.size],
    built: `${new URLSearchParams({ a: 1, list: [1, 2], "k=": "ü" })}`,
    valid: [URL.canParse("nope"), URL.canParse("/x", "http://a.example")],
    legacy: [querystring.stringify({ a: [1, 2], b: "x y", c: null }), { ...querystring.parse("a=1&a=2&b=x+y=z&c") }],
    files: [pathToFileURL("/a b/#c").href, fileURLToPath("file:///a%20b")],
  };
}
