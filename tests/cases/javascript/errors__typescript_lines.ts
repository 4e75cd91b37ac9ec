interface Order {
  count: number;
}

type Check = (order: Order) => void;

const check: Check = (order) => {
  console.log("before");
  if (order.count > 0) throw new RangeError("no stock");
};

export async function main() {
  check({ count: 1 });
}
