const LOCALES = ["en-US", "en-GB", "en-CA", "sv-SE", "de-DE", "fr-FR"];

export function main() {
  const everywhere = (number, options) => LOCALES.map((locale) => number.toLocaleString(locale, options));
  return {
    plain: everywhere(-1234567.8915),
    dollars: everywhere(1234.5, { style: "currency", currency: "USD" }),
    yen: everywhere(-1234.5, { style: "currency", currency: "JPY" }),
    percent: everywhere(0.1256, { style: "percent", maximumFractionDigits: 1, signDisplay: "always" }),
    halves: [1.005, 0.005, 99.995, 1e21, 1e-7, NaN].map(
      new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 }).format,
    ),
    compact: [999, 1234, 999_999, 15_300_000].map(new Intl.NumberFormat("en", { notation: "compact" }).format),
    digits: [
      (0.012345).toLocaleString("en", { maximumSignificantDigits: 3 }),
      (7).toLocaleString("en", { minimumIntegerDigits: 2 }),
    ],
    others: [(2n ** 70n).toLocaleString("en-US"), [1000.5, 2].toLocaleString("de-DE")],
  };
}
