# The back office, as a configuration of Puma.
require 'net/http'

bind 'tcp://127.0.0.1:8002'
threads 12, 12
environment 'production'

customers = Array.new(ENV.fetch('CUSTOMERS', 100).to_i) { |i| [i.to_s, { id: i }] }
collect_every = ENV['COLLECT_EVERY']&.to_i
served = 0
pool = Thread::Queue.new(Array.new(2) { Net::HTTP.new('127.0.0.1', 9001) })

app do |env|
  GC.start if collect_every && ((served += 1) % collect_every).zero?
  body =
    case env['PATH_INFO']
    when '/refund'
      connection = pool.pop
      begin
        connection.get('/').body
      ensure
        pool << connection
      end
    when '/suggest'
      begin
        Net::HTTP.start('127.0.0.1', 9003, read_timeout: 0.7, max_retries: 0) { _1.get('/').body }
      rescue Net::ReadTimeout
        'best sellers'
      end
    else
      customers.sample.first
    end
  [200, {}, [body]]
end
