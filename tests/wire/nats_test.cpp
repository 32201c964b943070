#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "wire/nats/credentials.hpp"
#include "wire/nats/pieces.hpp"
#include "wire/url_list.hpp"

namespace dimmer::test {
namespace {

using namespace wire::nats;

std::vector<std::string> joined(const std::vector<Piece>& pieces) {
  Joiner joiner;
  std::vector<std::string> bodies;
  for (const Piece& piece : pieces) {
    if (const auto body = joiner.add(piece)) bodies.push_back(*body);
  }
  return bodies;
}

TEST_CASE("a body of any length comes back whole from its pieces") {
  for (std::size_t size = 0; size < 40; ++size) {
    std::string body;
    while (body.size() < size) body += static_cast<char>('0' + body.size());
    const std::vector<Piece> pieces = split(body, 3);
    CHECK(joined(pieces) == std::vector{body});
    CHECK(std::ranges::count_if(pieces, &Piece::is_first) == 1);
  }
}

TEST_CASE("two senders' pieces may mingle, and a body with a gap is dropped") {
  const std::vector<Piece> a = split("aabbcc", 2);
  const std::vector<Piece> b = split("xxyy", 2);
  CHECK(joined({a[0], b[0], a[1], b[1], a[2]}) == std::vector<std::string>{"xxyy", "aabbcc"});
  CHECK(joined({a[0], a[2], b[1], {"nonsense", "zz"}}).empty());
}

TEST_CASE("a credentials file is read however it was saved, and never quoted") {
  const TempFolder folder;
  const std::string text =
      "-----BEGIN NATS USER JWT-----\r\n  a.b.c \r\n------END NATS USER JWT------\r\n\r\n*** keep it safe "
      "***\r\n"
      "-----BEGIN USER NKEY SEED-----\r\nSUSECRET";
  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, wide}) {
    const Credentials credentials = read_credentials(folder.write("user.creds", saved));
    CHECK(credentials.jwt == "a.b.c");
    CHECK(credentials.seed == "SUSECRET");
  }
  CHECK_THROWS_WITH(read_credentials(folder.write("bare.creds", "SUSECRET")),
                    containing("bare.creds: it holds no NATS USER JWT") && !containing("SUSECRET"));
}

TEST_CASE("a list of URLs may have spaces and a last comma") {
  CHECK(wire::split_urls(" a:1 , b:2,") == std::vector<std::string>{"a:1", "b:2"});
  CHECK_THROWS_WITH(wire::split_urls(" , "), containing("empty"));
}

}  // namespace
}  // namespace dimmer::test
