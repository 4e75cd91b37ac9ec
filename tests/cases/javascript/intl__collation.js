export function main() {
  const words = [
    ..."zebra Zoo Äpfel apple Apple ångström éclair Eclair eclair øl Öl Straße strasse".split(" "),
    ..."_x a-b ab a10 a9 10 9".split(" "),
  ];
  const sorted = (locale, options) => words.toSorted(new Intl.Collator(locale, options).compare).join(" ");
  return {
    orders: [sorted("en"), sorted("sv"), sorted("de", { numeric: true, caseFirst: "upper" })],
    sensitivity: ["base", "accent", "case", "variant"].map((sensitivity) => {
      return ["á", "A"].map((other) => "a".localeCompare(other, "en", { sensitivity }));
    }),
    composed: "é".localeCompare("e\u0301"),
  };
}
