export function main(
  customer: string,
  order: string,
  list_price: number,
  asked_percent: number,
  policy_percent: number,
) {
  console.log(`${customer} asks for ${asked_percent}% off ${order}; the policy allows ${policy_percent}%`);
  return { list_price, policy_percent, needs_approval: asked_percent > policy_percent };
}
