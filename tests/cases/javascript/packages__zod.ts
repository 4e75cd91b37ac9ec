import { z } from "zod";

const Order = z.object({
  id: z.coerce.number().int(),
  email: z.email(),
  link: z.url(),
  tags: z.array(z.string()).default([]),
});

export function main() {
  const failure = Order.safeParse({ id: "1.5", email: "nobody", link: "nowhere" });
  return [
    Order.parse({ id: "7", email: "a@b.example", link: "https://b.example" }),
    failure.error?.issues.map(({ path }) => path[0]),
  ];
}
