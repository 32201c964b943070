// JSON written straight into a buffer: building a tree first would cost more than a control step.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/units.hpp"

namespace dimmer::daemon {

class JsonWriter {
 public:
  JsonWriter& object() { return open('{', '}'); }
  JsonWriter& array() { return open('[', ']'); }
  JsonWriter& object(std::string_view name) { return key(name).object(); }
  JsonWriter& array(std::string_view name) { return key(name).array(); }
  JsonWriter& end();

  JsonWriter& key(std::string_view name);
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view{text}); }
  JsonWriter& value(bool truth) { return raw(truth ? "true" : "false"); }
  /// What is not finite becomes null.
  JsonWriter& value(double number);
  JsonWriter& value(std::integral auto number) { return value(static_cast<double>(number)); }
  JsonWriter& value(Time time) { return value(time.si()); }

  template <class Unit>
  JsonWriter& value(Quantity<Unit> quantity) {
    return value(quantity.si());
  }
  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : raw("null");
  }
  template <class T>
  JsonWriter& value(const std::vector<T>& items) {
    array();
    for (const T& item : items) value(item);
    return end();
  }
  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json);
  /// The members of a JSON object that has some, into the open one.
  JsonWriter& members_of(std::string_view object) { return raw(object.substr(1, object.size() - 2)); }

  /// Closes whatever is open.
  std::string finish();

 private:
  JsonWriter& open(char opener, char closer);
  void separate();

  std::string text_;
  std::string closers_;
  bool after_value_ = false;
};

}  // namespace dimmer::daemon
