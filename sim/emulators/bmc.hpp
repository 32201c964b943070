// Emulated BMCs: the part of Redfish that Dimmer uses, shaped like a GB300 tray's.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "model/commands.hpp"
#include "wire/http/message.hpp"

namespace dimmer::sim::emulators {

/// A Redfish error, or for status 200 a success.
wire::http::Response redfish_message(int status, std::string_view id, std::string_view argument = {});

class Sessions {
 public:
  static constexpr const char* user = "dimmer";
  static constexpr const char* password = "emulated";

  /// Answers a login, a logout, or a request without a live token. Any other is left to the BMC.
  std::optional<wire::http::Response> screen(const wire::http::Request& request);

  std::size_t open() const { return tokens_.size(); }
  void expire_all() { tokens_.clear(); }

 private:
  std::deque<std::string> tokens_;
  long issued_ = 0;
};

class Tray {
 public:
  struct Smoothing {
    double floor_percent = 90;
    double fall = 20;  ///< W/s
    double hold = 10;  ///< s
  };
  struct Gpu {
    std::optional<Watts> power;
    Watts cap;
    bool one_shot = false;  ///< its cap was set through this BMC
    bool smoothing_enabled = false;
    Smoothing staged;
    Smoothing applied;
  };

  explicit Tray(const Platform& platform);

  wire::http::Response handle(const wire::http::Request& request);
  /// The plant has one setting a host, so it gets the highest cap and floor.
  GpuCommand setting() const;

  std::vector<Gpu> gpus;
  std::optional<Watts> input;

 private:
  wire::http::Response read(const std::string& path, std::string_view resource, const Gpu& gpu) const;
  wire::http::Response write(const wire::http::Request& request, std::string_view resource, Gpu& gpu) const;
  wire::http::Response list_processors() const;

  const Platform* platform_;
};

/// A rack's power shelf, with its BBUs and capacitor trays as batteries.
struct Shelf {
  static constexpr const char* metrics_path = "/redfish/v1/PowerEquipment/PowerShelves/1/Metrics";
  static std::string battery_path(std::size_t battery);

  struct Battery {
    Watts power;
    double soc = 1;
    bool available = true;
  };

  wire::http::Response handle(const wire::http::Request& request) const;

  std::optional<Watts> input;
  std::vector<Battery> batteries;
};

}  // namespace dimmer::sim::emulators
