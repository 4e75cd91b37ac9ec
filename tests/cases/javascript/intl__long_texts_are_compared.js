export function main() {
  const long = "Straße 12, café. ".repeat(16_000);
  const spaces = " ".repeat(90_000);
  return {
    short: [long.localeCompare("b"), long.localeCompare("t"), "".localeCompare(long), long.localeCompare(long)],
    lettersBeforeCase: `A${long}a`.localeCompare(`a${long}b`),
    accentsBeforeCase: `A${long}e`.localeCompare(`a${long}é`),
    firstAccent: `é${long}e`.localeCompare(`e${long}é`),
    lastAccent: `é${long}e`.localeCompare(`e${long}é`, "fr-CA"),
    decomposed: long.localeCompare(long.normalize("NFD")),
    capitals: long.localeCompare(long.toUpperCase(), "de", { sensitivity: "base" }),
    numbers: `${long}9`.localeCompare(`${long}10`, "en", { numeric: true }),
    contraction: `${"a".repeat(8191)}ch${spaces}`.localeCompare(`${"a".repeat(8191)}d`, "cs"),
    ignored: `${spaces}b`.localeCompare("a", "en", { ignorePunctuation: true }),
  };
}
