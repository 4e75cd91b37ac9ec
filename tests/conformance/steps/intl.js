// What `Intl` gives for one locale, by group and label. The same file runs in stepbox and in Node.

const TIMES = [Date.UTC(2025, 2, 9, 7, 5, 3, 45), Date.UTC(2024, 10, 23, 18, 40, 59, 999)];
const NOON = Date.UTC(2025, 6, 1, 12);
const STYLES = ["full", "long", "medium", "short"];
const WIDTHS = ["long", "short", "narrow"];
const ZONES = "UTC America/New_York America/Sao_Paulo Europe/London Europe/Madrid Asia/Kolkata Asia/Tokyo +05:30";
const WORDS =
  "zebra Zoo Äpfel apple Apple ångström éclair eclair øl Öl Straße strasse ñu nube chata hrad ıslak ivme " +
  "İz łódź lody _x a-b ab a10 a9 10 9 яблоко Ёж ель ґанок 中文 啊 北京 あめ アメ 가나 تفاح אב ไก่ 😀";
const TEXT =
  "Mr. Ng can't pay $3.50, e.g. on 9.3.2025! ¿Qué tal? 👩‍👩‍👧 🇸🇪 é.\n今日は晴れです。我们在北京工作。สวัสดีครับ नमस्ते दुनिया";

/** Every choice of one value for each option. */
const product = (choices) =>
  Object.entries(choices).reduce(
    (all, [name, values]) => all.flatMap((options) => values.map((value) => ({ ...options, [name]: value }))),
    [{}],
  );

const [numeric, two] = ["numeric", "2-digit"];
const DATES = [
  ...product({ year: [undefined, numeric], month: [numeric, two, "short", "long"], day: [undefined, numeric, two] }),
  ...product({
    weekday: ["short", "long"],
    year: [undefined, numeric],
    month: [numeric, "short", "long"],
    day: [numeric],
  }),
  ...product({ weekday: WIDTHS }),
  ...product({ era: ["short", "long"], year: [numeric], month: [numeric, "long"], day: [numeric] }),
  {},
  { year: numeric },
  { day: numeric },
  { month: "narrow" },
  { weekday: "short", day: numeric },
  { year: two, month: two, day: two },
];
const CLOCKS = [
  ...product({ hour: [numeric, two], minute: [undefined, two], hour12: [undefined, true, false] }),
  ...product({ hour: [numeric], minute: [numeric], second: [numeric], hourCycle: [undefined, "h11", "h23", "h24"] }),
  ...product({ hour: [numeric], minute: [undefined, numeric], timeZoneName: ["short", "long"] }),
  { minute: two, second: two, fractionalSecondDigits: 3 },
  { hour: two, minute: two, second: two, fractionalSecondDigits: 2 },
  { hour: numeric, dayPeriod: "long", hour12: true },
  ...product({
    weekday: [undefined, "long"],
    year: [numeric],
    month: [numeric, two, "short", "long"],
    day: [numeric],
    hour: [numeric],
    minute: [two],
  }),
  { weekday: "short", hour: numeric, minute: numeric },
  { timeZoneName: "short" },
];
const STYLED = [
  ...product({ dateStyle: [undefined, ...STYLES], timeStyle: [undefined, ...STYLES] }),
  ...product({ dateStyle: [undefined, "short", "long"], timeStyle: ["short", "medium"], hour12: [true, false] }),
];
const RANGED = [
  {},
  { dateStyle: "medium" },
  { dateStyle: "long" },
  { timeStyle: "short" },
  { dateStyle: "medium", timeStyle: "short" },
  { month: "short", day: numeric },
  { year: numeric, month: "long" },
  { weekday: "long", year: numeric, month: "long", day: numeric },
  { hour: numeric, minute: numeric },
];
const NUMBERS = {
  decimals: [
    {},
    { minimumFractionDigits: 2, maximumFractionDigits: 2 },
    { maximumSignificantDigits: 3 },
    { minimumIntegerDigits: 2, useGrouping: false },
    { useGrouping: true },
    { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingIncrement: 5, trailingZeroDisplay: "stripIfInteger" },
    ...product({ signDisplay: ["always", "exceptZero", "never", "negative"] }),
    ...product({ roundingMode: ["ceil", "floor", "trunc", "halfEven"], maximumFractionDigits: [0] }),
    ...product({ style: ["percent"], signDisplay: ["auto", "always"], maximumFractionDigits: [1] }),
    ...product({ notation: ["scientific", "engineering"] }),
  ],
  currencies: [
    ...product({
      style: ["currency"],
      currency: ["USD", "EUR", "JPY", "BRL", "CHF"],
      currencyDisplay: ["symbol", "narrowSymbol", "code", "name"],
    }),
    ...product({
      style: ["currency"],
      currency: ["USD"],
      currencySign: ["standard", "accounting"],
      signDisplay: ["auto", "always"],
    }),
  ],
  "compact numbers": [
    ...product({ notation: ["compact"], compactDisplay: ["short", "long"], maximumFractionDigits: [undefined, 1] }),
    ...product({ notation: ["compact"], style: ["currency"], currency: ["USD", "EUR"] }),
  ],
  units: product({
    style: ["unit"],
    unit: ["hour", "megabyte", "celsius", "percent", "kilometer-per-hour", "megabit-per-second"],
    unitDisplay: WIDTHS,
  }),
};
const VALUES = [0, 1, 2, -1234.565, 1000, 999_999, 21_500_000_000, NaN];

const showParts = (parts) =>
  parts.map(({ type, value, source }) => `${type}${source ? `@${source}` : ""}<${value}>`).join("");

function* dateChecks(locale) {
  const format = (options) => new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options });
  for (const [group, list] of Object.entries({ dates: DATES, times: CLOCKS, "date styles": STYLED })) {
    for (const options of list) {
      yield [group, options, () => [...TIMES, NOON].map(format(options).format)];
      yield [
        "date parts and options",
        options,
        () => [
          format(options)
            .formatToParts(NOON)
            .map(({ type }) => type)
            .join(),
          format(options).resolvedOptions(),
        ],
      ];
    }
  }
  const timeZoneName = ["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"];
  for (const options of product({ timeZone: ZONES.split(" "), timeZoneName })) {
    const nameAt = (time) =>
      format(options)
        .formatToParts(time)
        .find(({ type }) => type === "timeZoneName").value;
    yield ["zone names", options, () => [TIMES[1], NOON].map(nameAt)];
  }
  for (const options of RANGED) {
    for (const hours of [0, 2, 8, 72, 1000, 10_000]) {
      yield [
        "date ranges",
        [options, hours],
        () => showParts(format(options).formatRangeToParts(TIMES[0], TIMES[0] + hours * 3.6e6)),
      ];
    }
  }
}

function* numberChecks(locale) {
  for (const [group, list] of Object.entries(NUMBERS)) {
    for (const options of list) {
      const format = () => new Intl.NumberFormat(locale, options);
      yield [group, options, () => VALUES.map(format().format)];
      yield [
        "number parts and options",
        options,
        () => [showParts(format().formatToParts(-1234.5)), format().resolvedOptions()],
      ];
    }
  }
  for (const options of product({ type: ["cardinal", "ordinal"], minimumFractionDigits: [0, 1] })) {
    const rules = () => new Intl.PluralRules(locale, options);
    yield [
      "plurals",
      options,
      () => [
        [0, 1, 2, 3, 5, 11, 21, 1.5, 1e6].map((count) => rules().select(count)),
        rules().resolvedOptions().pluralCategories,
      ],
    ];
  }
  yield [
    "plurals",
    "range",
    () =>
      [
        [0, 1],
        [1, 2],
        [2, 5],
      ].map((ends) => new Intl.PluralRules(locale).selectRange(...ends)),
  ];
}

function* phraseChecks(locale) {
  for (const options of product({ style: WIDTHS, numeric: ["always", "auto"] })) {
    for (const unit of ["second", "minutes", "hour", "day", "week", "month", "quarter", "year"]) {
      const format = (value) => new Intl.RelativeTimeFormat(locale, options).format(value, unit);
      yield ["relative times", [options, unit], () => [-2, -1, 0, 1, 5, 1234.5].map(format)];
    }
  }
  for (const options of product({ type: ["conjunction", "disjunction", "unit"], style: WIDTHS })) {
    const format = (count) =>
      new Intl.ListFormat(locale, options).format(["a", "Irene", "otro", "d", "e", "f"].slice(0, count));
    yield ["lists", options, () => [0, 1, 2, 3, 6].map(format)];
  }
  const durations = [
    { hours: 1, minutes: 2, seconds: 3 },
    { days: -3, milliseconds: -1500 },
  ];
  for (const options of product({ style: [...WIDTHS, "digital"] })) {
    yield ["durations", options, () => durations.map((each) => new Intl.DurationFormat(locale, options).format(each))];
  }
  const codes = {
    language: "de pt-BR en-GB zh-Hant fr-BE xx",
    region: "US DE 419 GB",
    script: "Latn Cyrl",
    currency: "USD SEK ABC",
  };
  for (const options of product({ type: Object.keys(codes), style: ["long", "short"] })) {
    for (const code of codes[options.type].split(" ")) {
      yield ["display names", [options, code], () => new Intl.DisplayNames(locale, options).of(code)];
    }
  }
}

function* textChecks(locale) {
  const orders = [{}, { numeric: true }, { caseFirst: "upper" }, { ignorePunctuation: true }, { collation: "phonebk" }];
  for (const options of [...orders, ...product({ sensitivity: ["base", "accent", "case"] })]) {
    const collator = () => new Intl.Collator(locale, options);
    yield [
      "collation",
      options,
      () => [WORDS.split(" ").sort(collator().compare).join(" "), { ...collator().resolvedOptions(), locale }],
    ];
  }
  for (const options of product({ granularity: ["grapheme", "word", "sentence"] })) {
    const segments = () => [...new Intl.Segmenter(locale, options).segment(TEXT)];
    yield [
      "segments and case",
      options,
      () =>
        segments()
          .map(({ segment, isWordLike }) => segment + (isWordLike ? "*" : ""))
          .join("|"),
    ];
  }
  yield ["segments and case", "case", () => ["Iıİi άΣ".toLocaleUpperCase(locale), "Iıİi άΣ".toLocaleLowerCase(locale)]];
  for (const method of "maximize minimize getWeekInfo getTextInfo getHourCycles getCalendars getCollations getNumberingSystems".split(
    " ",
  )) {
    yield [
      "locales",
      method,
      () => (method.endsWith("ize") ? `${new Intl.Locale(locale)[method]()}` : new Intl.Locale(locale)[method]()),
    ];
  }
}

export function main(locale) {
  const groups = {};
  for (const checks of [dateChecks, numberChecks, phraseChecks, textChecks]) {
    for (const [group, label, compute] of checks(locale)) {
      let outcome;
      try {
        outcome = compute();
      } catch (error) {
        outcome = { thrown: error.name === "Unsupported" ? "unsupported" : `${error}` };
      }
      (groups[group] ??= {})[JSON.stringify(label)] = outcome;
    }
  }
  return groups;
}
