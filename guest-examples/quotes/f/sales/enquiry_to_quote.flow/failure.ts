export function main(customer: string, reason: string) {
  return { task: `Finish the quote for ${customer} by hand`, reason };
}
