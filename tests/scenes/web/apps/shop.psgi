# Serves /query/MS, and backs off while the backend refuses connections.
use strict;
use warnings;
use IO::Socket::INET;
use Time::HiRes 'sleep';

sub {
    my ($ms) = shift->{PATH_INFO} =~ /(\d+)$/;
    for my $pause (0, 0.1, 0.2, 0.4, 0.8) {
        sleep $pause if $pause;
        my $backend = IO::Socket::INET->new('127.0.0.1:9000') or next;
        print $backend "GET /$ms HTTP/1.0\r\n\r\n";
        my @reply = <$backend>;
        return [200, ['Content-Length' => 3], ["ok\n"]];
    }
    return [503, ['Content-Length' => 0], []];
};
