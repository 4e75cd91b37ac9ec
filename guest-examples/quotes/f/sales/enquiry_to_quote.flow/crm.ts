export async function main(url: string, token: string, customer: string, product: string, units: number, total: number) {
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ customer, product, units, total }),
  }).catch((error) => {
    // `fetch` fails with a TypeError whatever the reason. The flow's `retry_if` needs the name of the cause.
    throw error.cause ?? error;
  });
  if (!response.ok) throw new Error(`the CRM answered ${response.status}`);
  const deal: { id: string } = await response.json();
  return { deal_id: deal.id };
}
