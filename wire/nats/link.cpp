#include "wire/nats/link.hpp"

namespace dimmer::wire::nats {
namespace {

constexpr const char* label_header = "Dimmer-Piece";

}  // namespace

std::vector<Piece> Link::split(std::string_view body) const {
  // Headers count towards the server's limit.
  constexpr std::int64_t room_for_headers = 512;
  constexpr std::int64_t usual_limit = 1 << 20;
  const std::int64_t limit = std::min(natsConnection_GetMaxPayload(connection.get()), usual_limit);
  if (body.size() > longest_body || limit < 2 * room_for_headers) throw Fault{"the message is too long"};
  return nats::split(body, static_cast<std::size_t>(limit - room_for_headers));
}

std::string cause_of(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* const detail = nats_GetLastError(&last);
  std::string_view text = detail != nullptr && last == status ? detail : "";
  // It starts with a place in libnats' source: "(conn.c:2045): ".
  if (const std::size_t end = text.find("): "); text.starts_with('(') && end != std::string_view::npos)
    text.remove_prefix(end + 3);
  return text.empty() ? natsStatus_GetText(status) : std::string{text};
}

void check(natsStatus status) {
  if (status != NATS_OK) throw Fault{cause_of(status)};
}

OwnedMessage message_of(const std::string& subject, const Piece& piece) {
  natsMsg* made = nullptr;
  check(natsMsg_Create(&made, subject.c_str(), nullptr, piece.bytes.data(),
                       static_cast<int>(piece.bytes.size())));
  OwnedMessage message{made};
  if (!piece.label.empty()) check(natsMsgHeader_Set(made, label_header, piece.label.c_str()));
  return message;
}

Piece piece_of(const OwnedMessage& message) {
  Piece piece;
  const char* label = nullptr;
  if (natsMsgHeader_Get(message.get(), label_header, &label) == NATS_OK) piece.label = label;
  if (const int size = natsMsg_GetDataLength(message.get()); size > 0) {
    piece.bytes.assign(natsMsg_GetData(message.get()), static_cast<std::size_t>(size));
  }
  return piece;
}

}  // namespace dimmer::wire::nats
