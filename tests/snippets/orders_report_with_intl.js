const csv = `id,customer,date,amount
1,Zoë,2024-01-15,1250.5
2,adam,2024-01-28,89.99
3,Émile,2024-02-03,15000
4,Zoë,2024-02-29,310.25`;

const [header, ...lines] = csv.split('\n').map((line) => line.split(','));
const orders = lines.map((cells) => Object.fromEntries(header.map((key, i) => [key, cells[i]])));

const usd = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
const byMonth = orders.reduce((acc, { date, amount }) => {
  const month = new Date(date).toLocaleDateString('en-US', { month: 'long', year: 'numeric', timeZone: 'UTC' });
  acc[month] = (acc[month] ?? 0) + parseFloat(amount);
  return acc;
}, {});

for (const [month, total] of Object.entries(byMonth)) {
  console.log(month.padEnd(16, '.') + usd.format(total).padStart(12, '.'));
}
console.log([...new Set(orders.map((o) => o.customer))].sort((a, b) => a.localeCompare(b, 'en')));
console.log((1234567.891).toLocaleString('de-DE'), 0.1 + 0.2);
