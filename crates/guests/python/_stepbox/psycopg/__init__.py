"""libpq, as psycopg 3 wraps it. `modules/psycopg/pq/pq_ctypes.py` gives it to the user's own copy of the rest.

`psycopg.pq.abc` states the interface.
"""
