import dayjs from "dayjs";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";

dayjs.extend(utc);
dayjs.extend(timezone);

export function main() {
  return [
    dayjs.utc("2025-01-31").add(1, "month").format("ddd D MMM YYYY"),
    dayjs("2025-07-01T12:00:00Z").tz("America/New_York").format(),
    dayjs("2025-07-01T15:30:00Z").tz("Asia/Tokyo").format(),
    dayjs.tz("2025-12-24 18:00", "Europe/Oslo").toISOString(),
  ];
}
