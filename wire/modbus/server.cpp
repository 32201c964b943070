#include "wire/modbus/server.hpp"

#include <array>
#include <memory>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

namespace dimmer::wire::modbus {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t longest_pdu = 253;

/// A frame is a transaction number (2 bytes), a zero (2), the count of what follows (2), a unit, and a PDU.
class Conversation : public std::enable_shared_from_this<Conversation> {
 public:
  Conversation(tcp::socket socket, PduHandler handler)
      : socket_(std::move(socket)), handler_(std::move(handler)) {}

  void read_header() { asio::async_read(socket_, asio::buffer(header_), then(&Conversation::read_pdu)); }

 private:
  std::function<void(error_code, std::size_t)> then(void (Conversation::*next)()) {
    return [self = shared_from_this(), next](error_code error, std::size_t) {
      if (!error) (*self.*next)();
    };
  }

  void read_pdu() {
    const std::size_t length = header_[4] << 8U | header_[5];
    if (length < 2 || length > longest_pdu + 1) return;
    bytes_.resize(length - 1);
    asio::async_read(socket_, asio::buffer(bytes_), then(&Conversation::answer));
  }

  void answer() {
    const std::optional<Pdu> reply = handler_(header_[6], bytes_);
    if (!reply) return read_header();
    header_[5] = static_cast<std::uint8_t>(reply->size() + 1);
    bytes_.assign(header_.begin(), header_.end());
    bytes_.insert(bytes_.end(), reply->begin(), reply->end());
    asio::async_write(socket_, asio::buffer(bytes_), then(&Conversation::read_header));
  }

  tcp::socket socket_;
  PduHandler handler_;
  std::array<std::uint8_t, 7> header_{};
  std::vector<std::uint8_t> bytes_;
};

void accept(const std::shared_ptr<tcp::acceptor>& acceptor, const PduHandler& handler) {
  acceptor->async_accept([acceptor, handler](error_code error, tcp::socket socket) {
    if (!error) std::make_shared<Conversation>(std::move(socket), handler)->read_header();
    accept(acceptor, handler);
  });
}

}  // namespace

int serve(Loop& loop, PduHandler handler) {
  const auto acceptor =
      std::make_shared<tcp::acceptor>(loop.context(), tcp::endpoint{asio::ip::address_v4::loopback(), 0});
  accept(acceptor, handler);
  return acceptor->local_endpoint().port();
}

}  // namespace dimmer::wire::modbus
