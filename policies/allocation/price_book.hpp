// The prices that each tier paid in the last allocation.
#pragma once

#include <span>
#include <vector>

#include "model/site.hpp"

namespace dimmer::policies {

/// Prices belong to devices and priorities, not to claims, so they stay useful as claims come and go.
class PriceBook {
 public:
  struct Key {
    int priority = 0;
    int attempt = 0;
    friend bool operator==(Key, Key) = default;
  };

  struct Quote {
    DeviceIndex device = 0;
    double price = 0;
  };

  struct Page {
    Key key;
    double blur = 0;
    double gap = 0;  ///< what these prices left when they were found
    std::size_t first = 0;
    std::size_t quotes = 0;
  };

  /// What has been written becomes what is read. The sizes are those of the new problem.
  void turn(std::size_t devices, std::size_t claims, std::size_t draws);

  const Page* find(Key key) const;
  std::span<const Quote> quotes_of(const Page& page) const {
    return {read_.quotes.data() + page.first, page.quotes};
  }

  /// Write pages by falling priority, then by attempt, each followed by its quotes.
  void write(Key key, double blur, double gap);
  void write(Quote quote);

 private:
  struct Volume {
    std::vector<Page> pages;
    std::vector<Quote> quotes;
  };

  Volume read_;
  Volume written_;
  std::size_t devices_ = 0;
};

}  // namespace dimmer::policies
