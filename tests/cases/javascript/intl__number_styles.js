export function main() {
  const each = (options, ...numbers) =>
    ["en", "es-MX", "pt-BR", "de-CH", "ru", "ja", "ar-EG"].map((locale) =>
      numbers.map(new Intl.NumberFormat(locale, options).format).join(" | "),
    );
  const currency = { style: "currency", currency: "USD" };
  const modes = ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];
  return {
    symbols: each({ ...currency, currencySign: "accounting" }, -1234.5),
    names: each({ ...currency, currencyDisplay: "name", maximumFractionDigits: 0 }, 1, 5),
    compact: each({ notation: "compact", compactDisplay: "long" }, 1234, 999_999),
    units: each({ style: "unit", unit: "megabyte-per-second", unitDisplay: "long" }, 2),
    special: each({ style: "percent" }, NaN, -Infinity, -0),
    rounding: modes.map((roundingMode) =>
      [-2.5, 3.5].map(new Intl.NumberFormat("en", { roundingMode, maximumFractionDigits: 0 }).format).join(" "),
    ),
    increment: (1.075).toLocaleString("de-CH", { style: "currency", currency: "CHF", roundingIncrement: 5 }),
    money: ["de-AT", "fr-CH"].map((locale) => (1234.5).toLocaleString(locale, currency)),
    exact: ["12345678901234567890.1235", ".5e1", "0x10", 10n ** 25n + 1n].map(new Intl.NumberFormat("en").format),
    digits: ["arab", "deva"].map((numberingSystem) => (-1234.5).toLocaleString("en", { numberingSystem })),
    parts: new Intl.NumberFormat("sv", { notation: "engineering" }).formatToParts(-0.01234),
  };
}
