#!/usr/bin/python3
"""Works out payslips week by week, with a process for each department."""
import hashlib
import multiprocessing
import time


def department(name, staff, orders):
    with open('/proc/self/comm', 'w') as comm:
        comm.write(f'pay-{name}')
    while week := orders.recv():
        start = time.monotonic()
        hashlib.pbkdf2_hmac('sha256', name.encode(), week, staff * 40)
        orders.send(round((time.monotonic() - start) * 1000))


pipes = []
for size in dict(legal=40, sales=90, warehouse=4000, finance=60, design=30).items():
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=department, args=(*size, theirs)).start()
    pipes.append(ours)
while True:
    for pipe in pipes:
        pipe.send(b'next week')
    print('answers after', *(pipe.recv() for pipe in pipes), 'ms', flush=True)
