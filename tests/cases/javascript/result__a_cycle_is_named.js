export function main() {
  const order = { items: [] };
  order.items.push(order);
  return order;
}
