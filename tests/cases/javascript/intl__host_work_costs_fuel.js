// The guest does little here but hand text to the host.
export function main() {
  const text = "I".repeat(200_000);
  for (let round = 0; round < 10; round++) `${round}${text}`.localeCompare("");
}
