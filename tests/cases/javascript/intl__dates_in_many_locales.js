const TIME = Date.UTC(2025, 2, 9, 18, 5, 3, 45);

export function main() {
  const format = (locale, options) => new Intl.DateTimeFormat(locale, { timeZone: "Europe/Madrid", ...options });
  const era = { era: "short", year: "numeric", month: "numeric", day: "numeric", hour: "numeric", minute: "numeric" };
  return {
    locales: ["es", "pt-BR", "nl", "ru", "ja", "zh-TW", "ar-EG", "th", "fa"].map((locale) =>
      [{}, { dateStyle: "long", timeStyle: "short" }, { month: "long" }].map((each) =>
        format(locale, each).format(TIME),
      ),
    ),
    clocks: ["h11", "h12", "h23", "h24"].map((hourCycle) =>
      format("en", { timeStyle: "short", hourCycle }).format(Date.UTC(2025, 0, 1, 23)),
    ),
    others: [
      format("de", { minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2 }).format(TIME),
      format("en", { hour: "numeric", dayPeriod: "long" }).format(TIME),
    ],
    zoneNames: ["short", "long", "shortOffset", "longOffset", "longGeneric"].map((timeZoneName) =>
      ["Europe/Madrid", "Asia/Tokyo", "-03:30"].map((timeZone) =>
        format("fr", { timeZone, timeZoneName }).format(TIME),
      ),
    ),
    extremes: [-8.64e15, -62_200_000_000_000, -3e12, 8.64e15].map(format("en", era).format),
    ranges: [0, 2, 72, 10_000].map((hours) =>
      [{ dateStyle: "medium" }, { timeStyle: "short" }].map((each) =>
        format("en", each).formatRange(TIME, TIME + hours * 3_600_000),
      ),
    ),
    parts: format("es", { day: "numeric", month: "long" }).formatToParts(TIME),
    resolved: format(["xx", "de-DE-u-hc-h12-co-phonebk"], { hour: "numeric" }).resolvedOptions(),
  };
}
