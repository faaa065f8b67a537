#!/usr/bin/perl
# Back-office scripts. MS is how long each call to the upstream API takes.
#
# usage: office.pl fastcgi MS | timesheet | export MS | rewrite MS | ship MS | drop ADDRESS
use strict;
use warnings;
use Fcntl ':flock';
use IO::Socket::INET;

my ($role, $argument) = @ARGV;
$| = 1;

sub call_upstream {
    my $socket = IO::Socket::INET->new('127.0.0.1:9000') or die $@;
    print $socket "GET /$argument HTTP/1.0\r\n\r\n";
    1 while <$socket>;
}

sub with_timesheets {
    open my $file, '>>', '/tmp/scene/timesheets' or die $!;
    flock $file, LOCK_EX;
    shift->($file);
}

sub fastcgi {
    my $work = shift;
    require FCGI;
    my $socket = FCGI::OpenSocket('/tmp/scene/fastcgi', 128);
    my $request = FCGI::Request(\*STDIN, \*STDOUT, \*STDERR, {}, $socket);
    for (2 .. $ENV{WORKERS}) { fork or last }
    while ($request->Accept >= 0) {
        $work->();
        print "Content-Type: text/plain\r\nContent-Length: 3\r\n\r\nok\n";
    }
}

my %roles = (
    fastcgi   => sub { fastcgi(\&call_upstream) },
    timesheet => sub { fastcgi(sub { with_timesheets(sub { print {shift} "8 hours\n" }) }) },
    export    => sub { with_timesheets(\&call_upstream), select undef, undef, undef, 0.4 while 1 },
    rewrite   => sub { call_upstream(), print "ERR\n" while <STDIN> },
    ship      => sub { call_upstream() while <STDIN> },
    drop      => sub {
        my $socket = IO::Socket::INET->new(LocalAddr => $argument, Proto => 'udp') or die $@;
        $socket->recv(my $query, 512) while 1;
    },
);
$roles{$role}->();
