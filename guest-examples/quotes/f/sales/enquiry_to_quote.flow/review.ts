export function main(customer: string, list_price: number, asked_percent: number, policy_percent: number) {
  // Whoever answers is shown the `description`.
  return { description: `${customer} asks for ${asked_percent}% off ${list_price}. The policy allows ${policy_percent}%.` };
}
