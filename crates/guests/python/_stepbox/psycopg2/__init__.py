"""What psycopg2 has in C. `modules/psycopg2/_psycopg.py` gives it to the user's own copy of the rest.

Names, messages and quirks follow psycopg2 2.9, since programs rely on them.
"""
