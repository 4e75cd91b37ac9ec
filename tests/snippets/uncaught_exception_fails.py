orders = [
    {"id": 1, "qty": 2, "price": 9.5},
    {"id": 2, "qty": 1, "price": 120.0},
    {"id": 3, "quantity": 4, "price": 3.25},
]

total = 0
for order in orders:
    total += order["qty"] * order["price"]
    print(f"after order {order['id']}: {total:.2f}")
print("Total:", total)
