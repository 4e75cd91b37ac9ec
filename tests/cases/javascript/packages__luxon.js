import { DateTime, Duration, Info, Interval } from "luxon";

export function main() {
  const time = DateTime.fromISO("2025-07-01T12:00:00Z").setZone("Europe/Madrid");
  return {
    zones: [time.toISO(), time.minus({ months: 6 }).toISO(), time.setZone("Mars/Olympus").invalidReason],
    acrossTheChange: DateTime.fromISO("2025-03-30T01:30", { zone: "Europe/Madrid" }).plus({ hours: 1 }).toISO(),
    parsed: DateTime.fromFormat("9 marzo 2025", "d MMMM yyyy", { locale: "es", zone: "utc" }).toISODate(),
    locales: ["es", "pt-BR"].map((locale) => {
      const local = time.setLocale(locale);
      return [
        local.toLocaleString(),
        local.toLocaleString(DateTime.DATETIME_FULL),
        local.toFormat("cccc d LLLL"),
        local.offsetNameLong,
        local.minus({ days: 3 }).toRelative({ base: time }),
        local.plus({ days: 1 }).toRelativeCalendar({ base: time }),
        Info.months("long", { locale }).join(" "),
        Duration.fromObject({ hours: 1, minutes: 30 }, { locale }).toHuman({ listStyle: "long" }),
        Interval.after(local, { days: 3 }).toLocaleString(DateTime.DATE_MED),
        local.localWeekday,
      ];
    }),
  };
}
