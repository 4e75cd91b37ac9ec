// What each locale writes, as Node shows it. Node's source is the Unicode CLDR.
//
// In a date pattern, E is the weekday, y the year, M the month's number, N its name and d the day; a doubled letter has
// two digits. The key of a pattern lists its fields in that order.

/** @param {string} text */
const words = (text) => text.split(" ");

const INTERNATIONAL_SYMBOLS = {
  AUD: "A$",
  BRL: "R$",
  CAD: "CA$",
  CNY: "CN¥",
  EUR: "€",
  GBP: "£",
  HKD: "HK$",
  ILS: "₪",
  INR: "₹",
  JPY: "¥",
  KRW: "₩",
  MXN: "MX$",
  NZD: "NZ$",
  PHP: "₱",
  TWD: "NT$",
  USD: "$",
  VND: "₫",
  XAF: "FCFA",
  XCD: "EC$",
  XCG: "Cg.",
  XOF: "F\u202fCFA",
  XPF: "CFPF",
};

/**
 * @param {string} list Codes, each followed at once by its symbol.
 * @returns {Record<string, string>}
 */
const symbols = (list) => Object.fromEntries(words(list).map((entry) => [entry.slice(0, 3), entry.slice(3)]));

/** @param {string} list @returns {Record<string, string>} */
const unchanged = (list) => Object.fromEntries(words(list).map((name) => [name, name]));

const NORTH_AMERICAN_ZONES = "EST EDT CST CDT MST MDT PST PDT AKST AKDT HST AST ADT";
const EUROPEAN_ZONES = "WET WEST CET CEST EET EEST";

const american = {
  months: words("January February March April May June July August September October November December"),
  shortMonths: words("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"),
  weekdays: words("Sunday Monday Tuesday Wednesday Thursday Friday Saturday"),
  shortWeekdays: words("Sun Mon Tue Wed Thu Fri Sat"),
  /** Short names that stand alone, where they differ. @type {{shortMonths?: string[], shortWeekdays?: string[]}} */
  alone: {},
  /** @type {Record<string, string>} */
  dates: {
    yM: "M/y",
    Md: "M/d",
    yMd: "M/d/y",
    EMd: "E, M/d",
    EyMd: "E, M/d/y",
    Ed: "d E",
    yN: "N y",
    Nd: "N d",
    yNd: "N d, y",
    ENd: "E, N d",
    EyNd: "E, N d, y",
  },
  /** The patterns that differ when the weekday and the month are both short. @type {Record<string, string>} */
  abbreviatedDates: {},
  /** For `dateStyle`. @type {{medium?: string, short: string}} */
  styles: { short: "M/d/yy" },
  /** What stands between the time and a date with a long month, a short month or anything else. */
  joints: { long: " at ", short: ", ", other: ", " },
  /** What stands between a lone weekday and a time of twelve hours that ends at the hour or minute, or another time. */
  weekdayJoints: { hour: " ", minute: " ", other: " " },
  hasTwelveHours: true,
  dayPeriods: ["AM", "PM"],
  /** Follows an hour of the 24 that has no minutes. */
  hourUnit: "",
  /** By the abbreviations of the time zone database. */
  zones: unchanged(`${NORTH_AMERICAN_ZONES} GMT`),
  offsetPrefix: "GMT",
  offsetMinus: "-",
  decimal: ".",
  group: ",",
  /** Where the digits of an integer are split into groups. */
  groupStarts: /(?=(?:\d{3})+$)/,
  minus: "-",
  /** Whether a currency or percent sign follows the number after a space. */
  spacesUnits: false,
  /** @type {string[] | undefined} */
  compactUnits: words("K M B T"),
  /** @type {Record<string, string>} */
  currencies: INTERNATIONAL_SYMBOLS,
};

/** @typedef {typeof american} Locale */

/** @type {Locale} */
const british = {
  ...american,
  shortMonths: american.shortMonths.with(8, "Sept"),
  dates: {
    yM: "MM/y",
    Md: "dd/MM",
    yMd: "dd/MM/y",
    EMd: "E dd/MM",
    EyMd: "E, dd/MM/y",
    Ed: "E d",
    yN: "N y",
    Nd: "d N",
    yNd: "d N y",
    ENd: "E d N",
    EyNd: "E, d N y",
  },
  styles: { short: "dd/MM/y" },
  hasTwelveHours: false,
  dayPeriods: ["am", "pm"],
  zones: unchanged(`${EUROPEAN_ZONES} GMT BST`),
  compactUnits: words("k m bn tn"),
  currencies: { ...INTERNATIONAL_SYMBOLS, ...symbols("JPYJP¥ USDUS$") },
};

/** @type {Locale} */
const canadian = {
  ...american,
  dates: { ...american.dates, yM: "y-MM", Md: "MM-dd", yMd: "y-MM-dd", EMd: "E, MM-dd", EyMd: "E, y-MM-dd", Ed: "E d" },
  styles: { short: "y-MM-dd" },
  dayPeriods: ["a.m.", "p.m."],
  zones: unchanged(`${NORTH_AMERICAN_ZONES} NST NDT GMT`),
  currencies: { ...british.currencies, ...symbols("CAD$ XCGCg") },
};

/** @type {Locale} */
const indian = {
  ...british,
  dates: { ...british.dates, yMd: "d/M/y", EMd: "E, dd/MM", EyMd: "E, d/M/y", ENd: "E, d N" },
  abbreviatedDates: { EyNd: "E, d N, y" },
  styles: { short: "dd/MM/yy" },
  weekdayJoints: { hour: " ", minute: ", ", other: ", " },
  hasTwelveHours: true,
  zones: unchanged("IST GMT"),
  groupStarts: /(?=(?:\d{2})*\d{3}$)/,
  compactUnits: undefined,
  currencies: { ...INTERNATIONAL_SYMBOLS, ...symbols("JPYJP¥") },
};

const continental = { ...american, hasTwelveHours: false, decimal: ",", spacesUnits: true, compactUnits: undefined };

/** @type {Locale} */
const swedish = {
  ...continental,
  months: words("januari februari mars april maj juni juli augusti september oktober november december"),
  shortMonths: words("jan. feb. mars apr. maj juni juli aug. sep. okt. nov. dec."),
  weekdays: words("söndag måndag tisdag onsdag torsdag fredag lördag"),
  shortWeekdays: words("sön mån tis ons tors fre lör"),
  dates: { ...british.dates, yM: "y-MM", Md: "d/M", yMd: "y-MM-dd", EMd: "E d/M", EyMd: "E, y-MM-dd", EyNd: "E d N y" },
  styles: { short: "y-MM-dd" },
  joints: { long: " kl. ", short: " ", other: " " },
  dayPeriods: ["fm", "em"],
  zones: unchanged(`${EUROPEAN_ZONES} GMT`),
  offsetMinus: "−",
  group: "\u00a0",
  minus: "−",
  currencies: symbols(
    "BBDBds$ BMDBM$ BRLBR$ BSDBS$ BZDBZ$ CADCA$ DKKDkr DOPRD$ EGPEG£ EUR€ ILS₪ ISKIkr JMDJM$ MXNMX$ NOKNkr SEKkr " +
      "USDUS$ XAFFCFA XCDEC$ XOFF\u202fCFA XPFCFPF",
  ),
};

/** @type {Locale} */
const german = {
  ...continental,
  months: words("Januar Februar März April Mai Juni Juli August September Oktober November Dezember"),
  shortMonths: words("Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez."),
  weekdays: words("Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag"),
  shortWeekdays: words("So. Mo. Di. Mi. Do. Fr. Sa."),
  alone: {
    shortMonths: words("Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez"),
    shortWeekdays: words("So Mo Di Mi Do Fr Sa"),
  },
  dates: {
    yM: "M/y",
    Md: "d.M.",
    yMd: "d.M.y",
    EMd: "E, d.M.",
    EyMd: "E, d.M.y",
    Ed: "E, d.",
    yN: "N y",
    Nd: "d. N",
    yNd: "d. N y",
    ENd: "E, d. N",
    EyNd: "E, d. N y",
  },
  styles: { medium: "dd.MM.y", short: "dd.MM.yy" },
  joints: { long: " um ", short: ", ", other: ", " },
  weekdayJoints: { hour: ", ", minute: " ", other: ", " },
  hourUnit: " Uhr",
  zones: { WET: "WEZ", WEST: "WESZ", CET: "MEZ", CEST: "MESZ", EET: "OEZ", EEST: "OESZ" },
  group: ".",
  currencies: { ...INTERNATIONAL_SYMBOLS, ...symbols("AUDAU$ PHPPHP THB฿") },
};

/** @type {Locale} */
const french = {
  ...continental,
  months: words("janvier février mars avril mai juin juillet août septembre octobre novembre décembre"),
  shortMonths: words("janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."),
  weekdays: words("dimanche lundi mardi mercredi jeudi vendredi samedi"),
  shortWeekdays: words("dim. lun. mar. mer. jeu. ven. sam."),
  dates: { ...british.dates, EyMd: "E dd/MM/y", EyNd: "E d N y" },
  styles: british.styles,
  joints: { long: " à ", short: ", ", other: " " },
  hourUnit: " h",
  zones: {},
  offsetPrefix: "UTC",
  offsetMinus: "−",
  group: "\u202f",
  currencies: symbols(
    "ARS$AR AUD$AU BMD$BM BND$BN BRLR$ BZD$BZ CAD$CA CLP$CL COP$CO EUR€ FJD$FJ FKP£FK GBP£GB GIP£GI ILS₪ INR₹ KRW₩ " +
      "LBP£LB MXN$MX NAD$NA NZD$NZ SBD$SB SGD$SG SRD$SR TTD$TT USD$US UYU$UY VND₫ WST$WS XAFFCFA XCGCg. " +
      "XOFF\u202fCFA XPFFCFP",
  ),
};

/** @type {Record<string, Locale>} */
export const LOCALES = {
  en: american,
  "en-US": american,
  "en-GB": british,
  "en-CA": canadian,
  "en-IN": indian,
  sv: swedish,
  "sv-SE": swedish,
  de: german,
  "de-DE": german,
  fr: french,
  "fr-FR": french,
};
