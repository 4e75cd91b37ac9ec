import psycopg2


def main(database: dict, n: int) -> list[dict]:
    connection = psycopg2.connect(**database)
    try:
        cursor = connection.cursor()
        cursor.execute("SELECT %s + 1", (n,))
        return [{"next": row[0]} for row in cursor.fetchall()]
    finally:
        connection.close()
