"""Celery's tasks."""
from celery import Celery

import users

app = Celery(broker='redis://127.0.0.1', backend='redis://127.0.0.1')


@app.task
def render(ms):
    return users.get(9000, f'/{ms}')
