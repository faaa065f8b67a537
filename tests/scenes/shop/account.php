<?php
// The customer's account pages, for PHP-FPM.

function partner(int $port): string
{
    return file_get_contents("http://127.0.0.1:$port/");
}

function cache(): Redis
{
    $redis = new Redis();
    $redis->pconnect('127.0.0.1');
    return $redis;
}

function open_session(): void
{
    session_id('wholesaler');
    session_start();
}

function tax_rate(): string
{
    $socket = stream_socket_client('udp://127.0.0.1:9005');
    stream_set_timeout($socket, 0, 600000);
    do {
        fwrite($socket, 'DE');
        $rate = fread($socket, 64);
    } while (!$rate);
    return $rate;
}

switch (basename($_SERVER['DOCUMENT_URI'])) {
    case 'profile':
        echo cache()->incr('views');
        break;
    case 'orders':
        $db = pg_pconnect('host=127.0.0.1 user=postgres');
        echo pg_fetch_result(pg_query($db, 'SELECT count(*) FROM orders'), 0, 0);
        break;
    case 'cards':
        echo partner(9001);
        break;
    case 'badge':
        open_session();
        echo $_SESSION['seen'] = time();
        break;
    case 'statement':
        open_session();
        echo partner(9001);
        break;
    case 'address':
        fwrite(stream_socket_client('udg:///run/audit.sock'), "address changed\n");
        break;
    case 'tax':
        echo tax_rate();
        break;
    case 'login':
        echo password_hash('example', PASSWORD_BCRYPT, ['cost' => 7]);
        break;
}
