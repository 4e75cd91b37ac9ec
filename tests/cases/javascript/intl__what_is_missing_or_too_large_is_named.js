function messageOf(action) {
  try {
    return action();
  } catch (error) {
    return `${error.name}: ${error.message.replace(" is not available in stepbox", "")}`;
  }
}

export function main() {
  return [
    () => new Date(0).toLocaleDateString("ja-JP-u-ca-japanese"),
    () => new Intl.DateTimeFormat("th").formatRange(0, 1e9),
    () => new Intl.NumberFormat("en").formatRange(1, 2),
    () => new Intl.Collator("de", { usage: "search" }),
    () => new Intl.DisplayNames("en", { type: "calendar" }),
    () => new Intl.Locale("en-US").getTimeZones(),
    () => new Intl.PluralRules("gv"),
    () => (1).toLocaleString("en_US"),
    () => "1".repeat(300_000).localeCompare("2", "en", { numeric: true }),
    () => (10n ** 16_000n).toLocaleString(),
    () => [...new Intl.Segmenter("en", { granularity: "word" }).segment("a".repeat(40_000))],
  ].map(messageOf);
}
