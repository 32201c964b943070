#include "sensors/trace/trace_reader.hpp"

#include <fstream>

#include "model/error.hpp"

namespace dimmer::sensors {

TraceReading read_trace(const std::vector<std::string>& paths, const TraceOptions&) {
  std::ifstream file{paths.at(0)};
  std::string header;
  std::getline(file, header);
  std::vector<Trace::Sample> samples;
  char comma = 0;
  for (double time = 0, watts = 0; file >> time >> comma >> watts;) samples.push_back({Time{time}, Watts{watts}});
  if (samples.empty()) throw InputError{paths[0] + ": expected a header, then rows of seconds,watts"};
  return {Trace{samples}, {"time in seconds from column 1, power in W from column 2"}, {}};
}

}  // namespace dimmer::sensors
