# A shop's API, for Puma.
require "socket"

run(lambda do |env|
  case env["PATH_INFO"]
  when "/call"
    TCPSocket.open("127.0.0.1", 9000) do |socket|
      socket.write("GET /#{env["QUERY_STRING"]} HTTP/1.0\r\n\r\n")
      socket.read
    end
  when "/stock"
    File.open("/tmp/stock", "a+") { |file| file.flock(File::LOCK_SH) }
  end
  [200, { "content-length" => "2" }, ["ok"]]
end)
