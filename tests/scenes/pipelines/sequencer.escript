#!/usr/bin/env escript
%%! +sbwt none +sbwtdcpu none +sbwtdio none
%% Serves port 7000. Every event goes through one process, which stores it in the backend.
-mode(interpret).

main(_) ->
    Options = [binary, {packet, line}, {active, false}, {ip, {127, 0, 0, 1}}],
    {ok, Backend} = gen_tcp:connect({127, 0, 0, 1}, 7100, Options),
    register(sequencer, spawn_link(fun() -> sequence(Backend) end)),
    {ok, Listener} = gen_tcp:listen(7000, [{reuseaddr, true}, {backlog, 50} | Options]),
    accept(Listener).

accept(Listener) ->
    {ok, Peer} = gen_tcp:accept(Listener),
    spawn(fun() -> serve(Peer) end),
    accept(Listener).

serve(Peer) ->
    {ok, Event} = gen_tcp:recv(Peer, 0),
    sequencer ! {self(), Event},
    receive {ok, Answer} -> gen_tcp:send(Peer, Answer) end,
    serve(Peer).

sequence(Backend) ->
    receive {From, Event} ->
        gen_tcp:send(Backend, Event),
        From ! gen_tcp:recv(Backend, 0)
    end,
    sequence(Backend).
