import csv
import io
import json
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

data = """region,product,units,price
North,"Widget, large",10,19.99
South,Gadget,3,249.50
North,Gadget,1,249.50
East,"Cable 6"" long",25,1.005
"""

revenue = defaultdict(Decimal)
for row in csv.DictReader(io.StringIO(data)):
    revenue[row["region"]] += int(row["units"]) * Decimal(row["price"])

total = sum(revenue.values())
with open("summary.csv", "w", newline="") as f:
    writer = csv.writer(f)
    writer.writerow(["region", "revenue", "share"])
    for region, amount in sorted(revenue.items(), key=lambda kv: -kv[1]):
        writer.writerow([region, amount.quantize(Decimal("0.01"), ROUND_HALF_UP), f"{amount / total:.1%}"])

print(open("summary.csv").read())
print(json.dumps(revenue, indent=2, default=str, sort_keys=True))
