#include "tests/fuzz/stand_ins.hpp"

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "tests/fuzz/tools.hpp"
#include "wire/http/client.hpp"
#include "wire/modbus/link.hpp"

namespace dimmer::fuzz {
namespace {

using wire::http::Response;

wire::Loop* clients_loop = nullptr;
std::deque<Response> replies_left;
wire::modbus::Words device_registers;

struct {
  std::mutex mutex;
  std::condition_variable filled;
  std::optional<Response> response;
} answer;

Response response_of(std::string_view text) {
  Response response;
  if (constexpr std::string_view mark = "HTTP "; text.starts_with(mark)) {
    std::string_view head = take(text, "\n\n").substr(mark.size());
    const std::string_view status = take(head, "\n").substr(0, 3);
    std::from_chars(status.data(), status.data() + status.size(), response.status);
    while (!head.empty()) {
      std::string_view line = take(head, "\n");
      const std::string_view name = take(line, ": ");
      response.headers.emplace_back(name, line);
    }
  }
  response.body = text;
  return response;
}

std::span<std::uint16_t> registers_at(int address, std::size_t count) {
  expect(address >= 0 && count > 0 && count <= wire::modbus::max_read, "a request is one that Modbus allows");
  const std::size_t first = address % 10'000;
  if (first + count > device_registers.size()) throw wire::modbus::NoSuchRegister{"no such register"};
  return std::span{device_registers}.subspan(first, count);
}

}  // namespace

void set_replies(const std::vector<std::string_view>& replies) {
  replies_left.clear();
  for (const std::string_view text : replies) replies_left.push_back(response_of(text));
}

bool has_replies_left() { return !replies_left.empty(); }

void set_registers(wire::modbus::Words registers) { device_registers = std::move(registers); }

Response ask(const wire::http::Listener& listener, const wire::http::Request& request) {
  if (!request.body.empty()) {
    const wire::http::Screening screening =
        listener.screen({request.method, request.target, request.headers});
    if (screening.refusal) return *screening.refusal;
  }
  listener.handler(request, wire::http::Reply{nullptr});
  std::unique_lock lock{answer.mutex};
  answer.filled.wait(lock, [] { return answer.response.has_value(); });
  return *std::exchange(answer.response, std::nullopt);
}

}  // namespace dimmer::fuzz

namespace dimmer::wire {

http::Client::Client(Loop& loop, Url, const ClientOptions&) { fuzz::clients_loop = &loop; }
http::Client::~Client() = default;

void http::Client::send(const Request&, Seconds, Callback<Response> done) {
  Result<Response> result = Failure{"no answer"};
  if (fuzz::has_replies_left()) {
    result = std::move(fuzz::replies_left.front());
    fuzz::replies_left.pop_front();
  }
  fuzz::clients_loop->post([call = std::move(done), given = std::move(result)] { call(given); });
}

void http::Reply::operator()(Response response) const {
  const std::lock_guard lock{fuzz::answer.mutex};
  fuzz::answer.response = std::move(response);
  fuzz::answer.filled.notify_one();
}

void http::Reply::start_stream(Response head) const { (*this)(std::move(head)); }
bool http::Reply::send(std::string) const { return false; }
void http::Reply::close() const {}

modbus::Words modbus::Link::read(int, int address, int count, Table) {
  const std::span found = fuzz::registers_at(address, count);
  return {found.begin(), found.end()};
}

void modbus::Link::write(int, int address, const Words& values) {
  std::ranges::copy(values, fuzz::registers_at(address, values.size()).begin());
}

}  // namespace dimmer::wire

// Should the program gain another way out, these stop a target from taking it. See --wrap in part.cmake.
extern "C" [[noreturn]] void __wrap_socket() {
  std::fputs("a fuzz target tried to reach the network\n", stderr);
  std::abort();
}
extern "C" [[noreturn]] void __wrap_getaddrinfo() { __wrap_socket(); }
