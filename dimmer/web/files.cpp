#include "dimmer/web/files.hpp"

#include <vector>

#include "embedded/dygraphs.hpp"
#include "embedded/live_page.hpp"
#include "embedded/page_common.hpp"

namespace dimmer::web {

std::span<const EmbeddedFile> files() {
  static const std::vector<EmbeddedFile> all = [] {
    std::vector<EmbeddedFile> list;
    for (const auto part : {embedded::live_page(), embedded::page_common(), embedded::dygraphs()}) {
      list.insert(list.end(), part.begin(), part.end());
    }
    return list;
  }();
  return all;
}

}  // namespace dimmer::web
