// The guest does little here but hand text to the host.
export function main() {
  const text = "I".repeat(80_000);
  for (let round = 0; round < 25; round++) `${round}${text}`.localeCompare("");
}
