#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace dimmer {

/// Something wrong in what a user gave us. The program exits with status 2 on it, and the API answers 4xx.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// The same error with an outer place in front: "site.json:12" and "no unit" give "site.json:12: no unit".
  InputError at(std::string_view place) const { return InputError{std::string{place} + ": " + what()}; }
};

/// Users' text made fit for a message: quoted, shortened, and with control characters escaped.
std::string quote(std::string_view text);

/// `; did you mean "x"?` if one of `known` is close to `word`, otherwise nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace dimmer
