#include "policies/allocation/price_book.hpp"

#include <algorithm>
#include <tuple>

namespace dimmer::policies {

void PriceBook::turn(std::size_t devices, std::size_t claims, std::size_t draws) {
  std::swap(read_, written_);
  written_.pages.clear();
  written_.quotes.clear();
  if (devices_ != devices) read_.pages.clear();
  devices_ = devices;
  for (Volume* volume : {&read_, &written_}) {
    volume->pages.reserve(claims);
    volume->quotes.reserve(draws);
  }
}

const PriceBook::Page* PriceBook::find(Key key) const {
  const auto before = [](Key a, Key b) {
    return std::tie(b.priority, a.attempt) < std::tie(a.priority, b.attempt);
  };
  const auto page = std::ranges::lower_bound(read_.pages, key, before, &Page::key);
  return page != read_.pages.end() && page->key == key ? &*page : nullptr;
}

void PriceBook::write(Key key, double blur, double gap) {
  written_.pages.push_back({key, blur, gap, written_.quotes.size()});
}

void PriceBook::write(Quote quote) {
  written_.quotes.push_back(quote);
  ++written_.pages.back().quotes;
}

}  // namespace dimmer::policies
