// A Boost.Asio HTTP server on port 8080, with one thread. GET /price/N simulates N paths.
#include <boost/asio.hpp>
#include <cmath>
#include <memory>
#include <random>
#include <string>

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

static double price(int paths) {
  static std::mt19937 random;
  std::normal_distribution<> shock(0, 0.2);
  double sum = 0;
  for (int i = 0; i < paths; i++) sum += std::fmax(std::exp(shock(random)) - 1, 0);
  return sum / paths;
}

struct Connection {
  tcp::socket socket;
  std::string buffer;
};

static void serve(const std::shared_ptr<Connection>& c) {
  auto answer = [c](error_code error, size_t) {
    if (error) return;
    auto body = std::to_string(price(std::stoi(c->buffer.substr(sizeof "GET /price"))));
    c->buffer = "HTTP/1.0 200 OK\r\n\r\n" + body;
    asio::async_write(c->socket, asio::buffer(c->buffer), [c](error_code, size_t) {});
  };
  asio::async_read_until(c->socket, asio::dynamic_buffer(c->buffer), "\r\n\r\n", answer);
}

static void accept_next(tcp::acceptor& acceptor) {
  acceptor.async_accept([&](error_code error, tcp::socket socket) {
    if (!error) serve(std::make_shared<Connection>(Connection{std::move(socket), {}}));
    accept_next(acceptor);
  });
}

int main() {
  asio::io_context loop;
  tcp::acceptor acceptor(loop, {asio::ip::address_v4::loopback(), 8080});
  accept_next(acceptor);
  loop.run();
}
