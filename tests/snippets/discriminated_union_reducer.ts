const Status = { Draft: 'draft', Paid: 'paid' } as const;
type Status = (typeof Status)[keyof typeof Status];

type Action = { type: 'add'; sku: string; cents: number } | { type: 'remove'; sku: string } | { type: 'pay' };
type Cart = { status: Status; lines: Record<string, number> };

function reduce(cart: Cart, action: Action): Cart {
  switch (action.type) {
    case 'add':
      return { ...cart, lines: { ...cart.lines, [action.sku]: action.cents } };
    case 'remove': {
      const { [action.sku]: _removed, ...lines } = cart.lines;
      return { ...cart, lines };
    }
    case 'pay':
      return { ...cart, status: Status.Paid };
    default:
      throw new Error(`Unhandled action: ${action satisfies never}`);
  }
}

const actions = [
  { type: 'add', sku: 'tea', cents: 450 },
  { type: 'add', sku: 'mug', cents: 1200 },
  { type: 'remove', sku: 'tea' },
  { type: 'pay' },
] satisfies Action[];

console.log(actions.reduce<Cart>(reduce, { status: Status.Draft, lines: {} }));
