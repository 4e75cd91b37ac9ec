import path from "path";

export function main() {
  const samples = ["", "/", "a/b.tar.gz", "/a/../../.env", "../x//y/", "a/.."];
  return {
    parts: samples.map((sample) =>
      [path.normalize(sample), path.dirname(sample), path.basename(sample), path.extname(sample)].join(" | "),
    ),
    joined: [
      path.join("a", "", "../b", "c/"),
      path.join(),
      path.resolve("/a", "/b", "../c/"),
      path.relative("/a/b", "/a/c/d"),
    ],
    parsed: [
      path.parse("/a/b.txt"),
      path.format({ dir: "a", name: "b", ext: "md" }),
      path.posix.basename("a.js", ".js"),
    ],
  };
}
