// Words the confirmation of an order.

import * as resources from "stepbox:host/resources@0.1.0";

/**
 * @param {number} grossCents
 * @param {string[]} shortages
 * @returns {string}
 */
export function main(grossCents, shortages) {
  const shop = JSON.parse(resources.get("f/shop/details"));
  const thanks = `Thank you for your order of ${(grossCents / 100).toFixed(2)} ${shop.currency} at ${shop.name}.`;
  return shortages.length === 0 ? thanks : `${thanks} These will follow later: ${shortages.join(", ")}.`;
}
