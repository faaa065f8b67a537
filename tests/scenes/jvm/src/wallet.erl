%% A wallet service on port 8080, with a process for each connection and one gen_server for the books.
-module(wallet).
-export([start/0, init/1, handle_call/3]).

start() ->
    gen_server:start_link({local, books}, ?MODULE, 0, []),
    Options = [binary, {ip, loopback}, {active, false}, {reuseaddr, true}, {backlog, 128}],
    {ok, Listener} = gen_tcp:listen(8080, Options),
    accept(Listener).

accept(Listener) ->
    {ok, Client} = gen_tcp:accept(Listener),
    spawn(fun() -> serve(Client) end),
    accept(Listener).

serve(Client) ->
    {ok, Request} = gen_tcp:recv(Client, 0),
    [_, _, Route, N | _] = binary:split(Request, [<<" ">>, <<"/">>], [global]),
    handle(Route, N),
    gen_tcp:send(Client, "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"),
    gen_tcp:close(Client).

handle(<<"pay">>, Millis) -> pay(Millis);
handle(<<"debit">>, Millis) -> gen_server:call(books, Millis, infinity);
handle(<<"statement">>, Rows) -> erlang:md5(binary:copy(<<0:8192>>, binary_to_integer(Rows))).

pay(Millis) ->
    {ok, Payments} = gen_tcp:connect({127, 0, 0, 1}, 9000, [{active, false}]),
    gen_tcp:send(Payments, ["GET /wait/", Millis, " HTTP/1.0\r\n\r\n"]),
    {ok, _} = gen_tcp:recv(Payments, 0),
    gen_tcp:close(Payments).

init(Debits) -> {ok, Debits}.

handle_call(Millis, _From, Debits) -> {reply, pay(Millis), Debits + 1}.
