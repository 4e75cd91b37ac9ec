export async function main(invoices: { id: number; email: string }[], url: string, token: string) {
  for (const { id, email } of invoices) {
    const response = await fetch(`${url}/send`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ to: email, subject: `Invoice ${id} is overdue` }),
    });
    if (!response.ok) throw new Error(`the mail service answered ${response.status}`);
  }
  return { sent: invoices.length };
}
