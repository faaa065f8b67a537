#!/usr/bin/ruby
# Expense claims on WEBrick.
#
# usage: expenses.rb syslog     logs each claim to syslog-ng's socket
#        expenses.rb cache      keeps a large cache, and collects garbage after every 25 requests
require 'logger'
require 'socket'
require 'webrick'

server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: 8080, AccessLog: [],
                                 AcceptCallback: ->(socket) { socket.setsockopt(:TCP, :NODELAY, 1) })
log = Logger.new(UNIXSocket.new('/tmp/scene/log')) if ARGV[0] == 'syslog'
cache = Array.new(700_000) { |number| [[number]] } if ARGV[0] == 'cache'
requests = 0
server.mount_proc('/') do |_, response|
  log&.info("claim approved #{'receipt ' * 900}")
  GC.start if cache && ((requests += 1) % 25).zero?
  response.body = "ok\n"
end
server.start
