# Serves /query/MS from a timer, and tidies up once a second.
use Mojolicious::Lite -signatures;

my %seen;
Mojo::IOLoop->recurring(1 => sub { %seen = () });

get '/query/:ms' => sub ($c) {
    $seen{$c->tx->remote_port}++;
    $c->render_later;
    Mojo::IOLoop->timer($c->param('ms') / 1000 => sub { $c->render(text => "ok\n") });
};
app->start;
