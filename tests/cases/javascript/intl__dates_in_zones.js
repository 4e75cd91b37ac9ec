const LOCALES = ["en-US", "en-GB", "en-CA", "sv-SE", "de-DE", "fr-FR"];

export function main() {
  const date = new Date("2025-09-03T04:05:06.789Z");
  const everywhere = (method, options) => LOCALES.map((locale) => date[method](locale, options));
  const inOslo = (time) => new Date(time).toLocaleString("sv-SE", { timeZone: "Europe/Oslo", timeZoneName: "short" });
  const format = Intl.DateTimeFormat("en-US", {
    timeZone: "Asia/Tokyo",
    hour12: false,
    hour: "2-digit",
    timeZoneName: "longOffset",
  });
  let refusal;
  try {
    date.toLocaleString("en-US", { timeZone: "Mars/Olympus" });
  } catch (error) {
    refusal = error.name;
  }
  return {
    plain: everywhere("toLocaleString", { timeZone: "America/Los_Angeles" }),
    named: everywhere("toLocaleDateString", {
      timeZone: "UTC",
      weekday: "long",
      year: "numeric",
      month: "short",
      day: "numeric",
    }),
    times: everywhere("toLocaleTimeString", {
      timeZone: "America/New_York",
      hour: "2-digit",
      minute: "2-digit",
      timeZoneName: "short",
    }),
    styled: everywhere("toLocaleString", { timeZone: "Europe/Berlin", dateStyle: "long", timeStyle: "long" }),
    clockChange: ["2025-10-26T00:59:59Z", "2025-10-26T01:00:00Z"].map(inOslo),
    parts: [format.formatToParts(date), format.resolvedOptions().timeZone],
    reparsed: new Date(date.toLocaleString("en-US", { timeZone: "Asia/Kathmandu" })).getHours(),
    invalid: [new Date(NaN).toLocaleDateString(), refusal],
  };
}
