<?php
// Serves /ROUTE/NUMBER.
function query($ms) {
    file_get_contents("http://127.0.0.1:9000/$ms");
}

function account($ms) {
    session_start();
    query($ms);
}

function order($bytes) {
    $journal = fopen('/slow/orders-' . getmypid(), 'a');
    fwrite($journal, str_repeat('x', $bytes));
    fsync($journal);
}

[, $route, $number] = explode('/', $_SERVER['REQUEST_URI']);
['query' => query(...), 'account' => account(...), 'order' => order(...)][$route]((int) $number);
echo "ok\n";
