export function main() {
  const relative = new Intl.RelativeTimeFormat("es", { numeric: "auto" });
  const locale = new Intl.Locale("zh-tw-u-nu-hanidec", { hourCycle: "h23" });
  return {
    plurals: [1, 2, 5, 21, 1.5].map((count) => new Intl.PluralRules("ru").select(count)),
    ordinals: [1, 2, 3, 11, 22].map((count) => new Intl.PluralRules("en", { type: "ordinal" }).select(count)),
    relative: [-2, -1, -0, 3, 1.5].map((days) => relative.format(days, "days")),
    lists: [[], ["a"], ["Ana", "Irene"], [..."abcdef"]].map((items) => new Intl.ListFormat("es").format(items)),
    durations: ["long", "narrow", "digital"].map((style) =>
      new Intl.DurationFormat("fr", { style }).format({ hours: -1, seconds: -3, milliseconds: -50 }),
    ),
    names: Object.entries({ language: "pt-BR", region: "SE", script: "Cyrl", currency: "JPY" }).map(([type, code]) =>
      new Intl.DisplayNames("de", { type }).of(code),
    ),
    tags: [`${locale.maximize()}`, locale.region, ...Intl.getCanonicalLocales(["EN-us", "iw", "en-US", "default"])],
    supported: Intl.NumberFormat.supportedLocalesOf(["xx", "pt-BR", "de-US"]),
    byLocaleObject: ["de", "en"].map((tag) => (1234.5).toLocaleString(new Intl.Locale(tag))),
    cases: ["istanbul".toLocaleUpperCase("tr"), "ISPARTA".toLocaleLowerCase("tr"), "άλφα".toLocaleUpperCase("el")],
    orders: ["es", "cs", "zh"].map((tag) =>
      "ñu nube chata hrad 中 啊".split(" ").sort(Intl.Collator(tag).compare).join(" "),
    ),
  };
}
