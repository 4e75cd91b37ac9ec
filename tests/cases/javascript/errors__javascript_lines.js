export async function main(order) {
  await new Promise((resolve) => setTimeout(resolve));
  return order.count;
}
