import url from "node:url";

// Node would log that `url.parse` is deprecated.
process.noDeprecation = true;

const ADDRESSES = [
  "HTTP://us%40er:p:w@Example.COM:8080/a b/'c'?q=1&q=2#h",
  "postgres://me:secret@db/shop?ssl=true",
  "http://[::1]:80",
  "https://bücher.example\\a\\b?c\\d",
  "//host/path",
  "/path?x={1}",
  "mailto:me@example.com",
  "file:///etc/hosts",
  "?only",
];
const REFERENCES = ["g", "./g/", "/g", "//g", "?y", "#s", "", "..", "../../../g", "ftp://other"];

function errorOf(action) {
  try {
    return action();
  } catch (error) {
    return error.code ?? error.name;
  }
}

export function main() {
  const fieldsOf = (address) => Object.values(url.parse(address)).map((field) => field ?? "-");
  return {
    parsed: ADDRESSES.map((address) => fieldsOf(address).join(" ")),
    query: { ...url.parse("/?a=1&a=2&b=x+y", true).query },
    formatted: [
      url.format({ protocol: "https", hostname: "::1", port: 1, pathname: "a?b", query: { c: [1, 2] }, hash: "d" }),
      url.format({ protocol: "redis:", slashes: true, auth: ":p@ss", host: "cache" }),
      url.format(new URL("https://me:pw@a.example/?b#c"), { auth: false, fragment: false }),
    ],
    resolved: ["http://a/b/c/d;p?q", "b/c"].map((base) => REFERENCES.map((to) => url.resolve(base, to)).join(" ")),
    errors: [
      () => url.parse(1),
      () => url.parse("http://a:b/"),
      () => new URLSearchParams().append("a"),
      () => structuredClone(new URL("http://a/")) && "cloned",
    ].map(errorOf),
  };
}
