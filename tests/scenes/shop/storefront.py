"""The shop's pages, for gunicorn."""
import random
import threading
from urllib.request import urlopen

import flask
import psycopg2

app = flask.Flask(__name__)
local = threading.local()


def sql(statement, *values):
    if not hasattr(local, "db"):
        local.db = psycopg2.connect("")
        local.db.autocommit = True
    with local.db.cursor() as cursor:
        cursor.execute(statement, values)
        return str(cursor.fetchall())


@app.get("/home")
def home():
    return "welcome"


@app.get("/product")
def product():
    return sql("SELECT * FROM stock WHERE id = %s", random.randint(1, 2000))


@app.get("/reserve")
def reserve():
    return sql("UPDATE stock SET units = units - 1 WHERE id = 1 RETURNING units")


@app.get("/order")
def order():
    return sql("INSERT INTO orders (product) VALUES (1) RETURNING id")


@app.get("/sales")
def sales():
    """The sleep stands for a foreign table on another machine."""
    return sql("SELECT pg_sleep(0.8), count(*) FROM orders")


@app.get("/checkout")
def checkout():
    with urlopen("http://127.0.0.1:9001") as answer:
        return answer.read()
