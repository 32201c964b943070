#include "model/error.hpp"
#include "model/quantity_text.hpp"
#include "tests/support/catch.hpp"

namespace dimmer::test {

TEST_CASE("quantities are read with their unit") {
  CHECK(parse_quantity<Watts>("3 MW") == 3_MW);
  CHECK(parse_quantity<Watts>(" 197.5kW ") == 197.5_kW);
  CHECK(parse_quantity<Watts>("3\u00a0MW") == 3_MW);
  CHECK(parse_quantity<Joules>("3.85 MWh") == 3.85_MWh);
  CHECK(parse_quantity<Seconds>("500 ms") == 0.5_s);
  CHECK(parse_quantity<WattsPerSecond>("6 MW/min") == 100_kW / 1_s);
}

TEST_CASE("a bad quantity is refused with the right form") {
  CHECK_THROWS_WITH(parse_quantity<Watts>("3000"), containing("has no unit") && containing("3 MW"));
  CHECK_THROWS_WITH(parse_quantity<Watts>("3 MWh"), containing("is not a power"));
  CHECK_THROWS_WITH(parse_quantity<Watts>("3 mw"), containing("unknown unit"));
  CHECK_THROWS_WITH(parse_quantity<Watts>("1,500 kW"), containing("comma"));
  CHECK_THROWS_WITH(parse_quantity<Watts>("nan W"), containing("finite"));
  CHECK_THROWS_WITH(parse_quantity<Watts>("1e308 GW"), containing("finite"));
}

TEST_CASE("quantities are shown in a handy unit") {
  CHECK(to_string(25'904'595_W) == "25.9 MW");
  CHECK(to_string(1200_W) == "1200 W");
  CHECK(to_string(0.25_MWh) == "250 kWh");
  CHECK(to_string(3_h) == "3 h");
}

TEST_CASE("a misspelt name gets a suggestion, and a strange one none") {
  const std::vector<std::string> known{"limit", "window", "parent"};
  CHECK(suggestion("limti", known) == "; did you mean \"limit\"?");
  CHECK(suggestion("colour", known).empty());
  CHECK(quote("a\nb") == "\"a\\x0ab\"");
}

}  // namespace dimmer::test
