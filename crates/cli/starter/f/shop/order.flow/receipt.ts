export function main(total: number, currency: string) {
  return `Please pay ${total.toFixed(2)} ${currency}.`;
}
