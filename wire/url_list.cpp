#include "wire/url_list.hpp"

#include <sstream>

#include "model/error.hpp"

namespace dimmer::wire {

std::vector<std::string> split_urls(std::string_view list) {
  std::vector<std::string> urls;
  std::istringstream items{std::string{list}};
  for (std::string url; std::getline(items >> std::ws, url, ',');) {
    url.erase(url.find_last_not_of(" \t\r\n") + 1);
    if (!url.empty()) urls.push_back(std::move(url));
  }
  if (urls.empty()) throw InputError{"the URL is empty"};
  return urls;
}

}  // namespace dimmer::wire
