export function main(first: number, second: number, absent = "default", cleared: string | null = "default") {
  return [first, second, absent, cleared];
}
