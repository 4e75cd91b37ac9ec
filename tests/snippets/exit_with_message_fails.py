import os
import sys

path = "sales_2024.csv"
print("Looking for", path)
try:
    if not os.path.exists(path):
        sys.exit(f"Error: {path} not found")
except Exception:
    print("SystemExit is not an Exception, so this is never printed")
finally:
    print("cleanup done")
print("unreachable")
