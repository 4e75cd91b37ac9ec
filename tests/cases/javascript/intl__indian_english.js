export function main() {
  const date = new Date("2025-09-03T10:05:06Z");
  const format = (options) => date.toLocaleString("en-IN", { timeZone: "Asia/Kolkata", ...options });
  return {
    dates: [
      {},
      { day: "numeric", month: "long", year: "numeric" },
      { weekday: "short", day: "numeric", month: "short", year: "numeric" },
      { weekday: "long", hour: "numeric", minute: "2-digit" },
      { dateStyle: "short", timeStyle: "long" },
    ].map(format),
    numbers: [{}, { style: "currency", currency: "INR" }].map((options) => (12345678.5).toLocaleString("en-IN", options)),
  };
}
