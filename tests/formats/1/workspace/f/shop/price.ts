import * as wmill from "windmill-client";
import { times } from "./times.ts";

export async function main(units: number) {
  const api = await wmill.getResource("f/shop/api");
  const reply = await fetch(`${api.url}/price.json?key=${encodeURIComponent(api.token)}`);
  const { price } = await reply.json();
  console.log("price", price);
  return { total: times(units, price), token: api.token, at: Date.now() };
}
