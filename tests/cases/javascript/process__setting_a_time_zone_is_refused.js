export function main() {
  process.env.TZ = "Etc/UTC";
  process.env.TZ = "Asia/Tokyo";
}
