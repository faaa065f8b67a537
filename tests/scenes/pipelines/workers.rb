# usage: workers.rb METHOD
require "socket"
$stdout.sync = true

def timed(what)
  start = Time.now
  yield
  puts "#{what} took #{((Time.now - start) * 1000).round} ms"
end

def backend = (@backend ||= TCPSocket.new("127.0.0.1", 7100)).then { _1.puts("data") || _1.gets }

# Sends its input to the backend, line by line.
def ship = $stdin.each_line { backend }

# Sends its input to the backend, block by block.
def upload
  timed("block") { backend } while $stdin.read(65_536)
end

# Serves from a large table, and forces a full collection after each refresh.
def enrich
  table = Array.new(700_000) { |id| [id.to_s] }
  Thread.new do
    Thread.current.name = "refresh"
    loop do
      sleep 0.5
      1000.times { table[rand(table.size)] = ["new"] }
      timed("collection") { GC.start }
    end
  end
  Socket.tcp_server_loop("127.0.0.1", 7000) do |peer|
    Thread.new { peer.write("#{table.sample.first}\n") while peer.gets }
  end
end

# Asks the registry for each record's schema, and again after 400 ms without an answer.
def decode
  registry = UDPSocket.new.tap { _1.connect("127.0.0.1", 7100) }
  loop do
    timed("lookup") do
      loop do
        registry.send("schema", 0)
        break registry.recv(512) if registry.wait_readable(0.4)
      end
    end
    sleep 0.03
  end
end

def with_spool = File.open("/tmp/spool", "a") { |spool| spool.flock(File::LOCK_EX) && yield(spool) }

def append
  loop do
    timed("append") { with_spool { _1.puts "record" } }
    sleep 0.15
  end
end

def compact
  loop do
    with_spool { |spool| backend && spool.truncate(0) }
    sleep 0.3
  end
end

send(ARGV.fetch(0))
