import json
import sys

from semantics import observe

print(json.dumps(observe(**json.loads(sys.argv[1]))))
