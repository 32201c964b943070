// Changing single bytes mostly breaks a text's syntax, and little gets past that. So two mutations in three
// keep the syntax and change a meaning: a number, a string or a line. The rest are libFuzzer's own.
#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

constexpr auto numbers = std::to_array<std::string_view>({"0",
                                                          "-0",
                                                          "1",
                                                          "-1",
                                                          "2",
                                                          "0.5",
                                                          "12",
                                                          "24",
                                                          "31",
                                                          "60",
                                                          "99",
                                                          "1024",
                                                          "9999",
                                                          "1e-9",
                                                          "1e-6",
                                                          "65535",
                                                          "2147483647",
                                                          "4294967296",
                                                          "1e-99",
                                                          "5e-324",
                                                          "1e9",
                                                          "3.9e12",
                                                          "1e15",
                                                          "1e18",
                                                          "253402300799",
                                                          "1e99",
                                                          "9223372036854775807",
                                                          "1e154",
                                                          "1e300",
                                                          "1.7e308",
                                                          "-1.7e308",
                                                          "-3.9e12",
                                                          "-1e18",
                                                          "99999999999999999999"});

constexpr auto values = std::to_array<std::string_view>(
    {"null", "true", "0", "[]", "{}", "[[]]", R"("")", R"(" ")", R"("\u0000")", R"("\u001b\n")",
     R"("~/\\\"")", R"("a,b")", R"("\u00e9[1-2]")", R"("{id}")"});

struct Token {
  std::size_t at = 0;
  std::size_t size = 0;
};

std::vector<Token> numbers_in(std::string_view text) {
  std::vector<Token> found;
  for (std::size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789.", at), text.size());
    found.push_back({at, end - at});
    at = end;
  }
  return found;
}

/// Each starts with `mark`. Strings end with it too, and lines end before the next.
std::vector<Token> spans_in(std::string_view text, char mark) {
  const std::size_t closing = mark == '"' ? 1 : 0;
  std::vector<Token> found;
  for (std::size_t at = text.find(mark), end = 0; at != std::string_view::npos;
       at = text.find(mark, end + closing)) {
    end = text.find(mark, at + 1);
    if (end == std::string_view::npos) break;
    found.push_back({at, end + closing - at});
  }
  return found;
}

void change_meaning(std::string& text, std::minstd_rand& random) {
  enum Kind { number, other_number, string, line };
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const auto kind = static_cast<Kind>(random() % 4);
  const std::vector<Token> tokens =
      kind <= other_number ? numbers_in(text) : spans_in(text, kind == string ? '"' : '\n');
  if (tokens.empty()) return;
  const Token target = pick(tokens);
  const Token other = pick(tokens);
  std::string replacement = text.substr(other.at, other.size);
  if (kind == line) {
    replacement = random() % 3 == 0 ? "" : text.substr(target.at, target.size) + replacement;
  } else if (kind == number || random() % 2 == 0) {
    replacement = kind == string ? pick(values) : pick(numbers);
  }
  text.replace(target.at, target.size, replacement);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::minstd_rand random{seed};
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string text(data, data + size);
  change_meaning(text, random);
  text.resize(std::min(text.size(), max_size));
  std::ranges::copy(text, data);
  return text.size();
}
