# Sidekiq's job: it calls the backend, and leaves the answer in Redis.
require "socket"
Sidekiq.configure_server { |config| config.logger.level = Logger::WARN }

class Webhook
  include Sidekiq::Job

  def perform(key)
    answer = TCPSocket.open("127.0.0.1", 7100) { |peer| peer.puts(key) || peer.gets }
    Sidekiq.redis { |redis| redis.call("LPUSH", key, answer) }
  end
end
