import importlib
import os
import sys
import textwrap

with open("string_utils.py", "w") as f:
    f.write(textwrap.dedent('''
        import re

        def slugify(text):
            return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")

        print("loading", __name__)
        if __name__ == "__main__":
            print("run as a script")
    '''))

sys.path.insert(0, os.getcwd())
importlib.invalidate_caches()
import string_utils

print(string_utils.slugify("Hello, World! 2024"))

with open("string_utils.py", "a") as f:
    f.write("\ndef shout(text):\n    return text.upper() + '!'\n")
importlib.reload(string_utils)
print(string_utils.shout("reloaded"))
