"""Celery's task: it computes, and leaves its result in Redis."""
import hashlib

import celery
import redis

app = celery.Celery(broker="redis://127.0.0.1")
results = redis.Redis("127.0.0.1")


@app.task
def digest(key, rounds):
    results.lpush(key, hashlib.pbkdf2_hmac("sha256", key.encode(), b"report", rounds))
