const ZONES = "ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT pst SST VST";

export function main() {
  const timeIn = (timeZone) => new Date("2025-07-01T12:00Z").toLocaleTimeString("en-GB", { timeZone }).slice(0, 5);
  const regions = new Intl.DisplayNames("en", { type: "region" });
  return [ZONES.split(" ").map(timeIn).join(" "), ["UK", "GB", "419", "QQ"].map((code) => regions.of(code))];
}
