export function main(when: Date) {
  return when;
}
