# Serves /ROUTE/NUMBER.
require "socket"

def query(ms, port = 9000)
  TCPSocket.open("127.0.0.1", port) do |backend|
    backend.write("GET /#{ms} HTTP/1.0\r\n\r\n")
    backend.read
  end
end

def background(name, &work)
  Thread.new do
    Thread.current.name = name
    loop(&work)
  end
end

connections = Queue.new([:first, :second])
events = SizedQueue.new(5)
background("audit-writer") { query(events.pop, 9001) }

cache = Array.new(ENV["CACHED_ROWS"].to_i) { |id| [id.to_s, [id]] }
background("gc-sweeper") { sleep 1 and GC.start } unless cache.empty?

run lambda { |env|
  _, route, number = env["PATH_INFO"].split("/")
  case route
  when "query" then query(number)
  when "audited" then events.push(number)
  when "pooled"
    connection = connections.pop
    query(number)
    connections.push(connection)
  end
  [200, { "content-length" => "3" }, ["ok\n"]]
}
