<?php
// Under FPM, a page that calls the backend. Otherwise: batch.php FUNCTION [ARGUMENT]

function backend() {
    $peer = fsockopen("127.0.0.1", 7100);
    fwrite($peer, "event\n");
    return fgets($peer);
}

// Takes the next invoice number in a transaction, which stays open during $work.
function number($pause, $work) {
    $database = new mysqli("localhost", "root", "", "billing");
    for (;; usleep($pause)) {
        $start = microtime(true);
        $database->begin_transaction();
        $database->query("UPDATE counter SET n = n + 1 WHERE id = 1");
        $work();
        $database->commit();
        printf("%s took %d ms\n", $GLOBALS["argv"][1], (microtime(true) - $start) * 1000);
    }
}

function invoice() { number(200000, fn() => null); }

function settle() { number(300000, "backend"); }

function convert($path) {
    $file = fopen($path, "r");
    while ($row = fgetcsv($file, escape: "")) json_encode($row);
}

if (PHP_SAPI == "cli") $argv[1](...array_slice($argv, 2));
else echo backend();
