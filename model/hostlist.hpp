// Slurm hostlists, such as "gpu[001-064],login1".
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dimmer {

inline constexpr std::size_t max_hostlist_names = 1'100'000;
inline constexpr std::size_t max_name_length = 128;

/// The names in order, as `scontrol show hostnames` gives them: a range's lower bound sets the width, several
/// brackets multiply with the rightmost fastest, and duplicates stay. Throws InputError for a malformed list,
/// or for one of more than `limit` names, which is found before anything is expanded.
std::vector<std::string> expand_hostlist(std::string_view list, std::size_t limit = max_hostlist_names);

/// A short hostlist that expands to `names`, in their order.
std::string compress_hostlist(const std::vector<std::string>& names);

}  // namespace dimmer
