#include "sim/rules/spectrum.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "sim/rules/even_grid.hpp"
#include "sim/rules/sliding_window.hpp"

namespace dimmer::sim {
namespace {

constexpr std::size_t padding = 4;

/// Keeps the highest amplitude seen at each frequency.
class PeakHold {
 public:
  PeakHold(std::size_t samples, Seconds step) : window_(samples), analyser_(samples, step) {}

  void push(Time, double watts) {
    if (window_.push(watts)) measure();
  }

  void restart() {
    if (window_.has_unseen_tail()) measure();
    window_.clear();
  }

  std::vector<SpectralLine> finish() {
    restart();
    return std::move(peaks_);
  }

 private:
  void measure() {
    const std::vector<SpectralLine> lines = analyser_.lines(window_.samples());
    if (peaks_.empty()) peaks_ = lines;
    for (std::size_t k = 0; k < lines.size(); ++k) {
      peaks_[k].amplitude = std::max(peaks_[k].amplitude, lines[k].amplitude);
    }
  }

  SlidingWindow window_;
  SpectrumAnalyser analyser_;
  std::vector<SpectralLine> peaks_;
};

}  // namespace

SpectrumAnalyser::SpectrumAnalyser(std::size_t window_samples, Seconds step)
    : step_(step), fourier_(padding * window_samples), taper_(window_samples) {
  const auto count = static_cast<double>(window_samples);
  double squares = 0;
  for (std::size_t i = 0; i < window_samples; ++i) {
    taper_[i] = std::pow(std::sin(std::numbers::pi * (static_cast<double>(i) + 0.5) / count), 2);
    taper_sum_ += taper_[i];
    squares += taper_[i] * taper_[i];
  }
  square_scale_ = taper_sum_ * taper_sum_ / (2 * squares * static_cast<double>(fourier_.size()));  // Parseval
}

std::vector<SpectralLine> SpectrumAnalyser::lines(std::span<const double> watts) const {
  const double mean = std::inner_product(watts.begin(), watts.end(), taper_.begin(), 0.0) / taper_sum_;
  std::vector<float> tapered(watts.size());
  for (std::size_t i = 0; i < watts.size(); ++i)
    tapered[i] = static_cast<float>((watts[i] - mean) * taper_[i]);
  const Fourier::Bins bins = fourier_.forward(std::move(tapered));

  // Within the taper's main lobe of half the sampling rate, a line overlaps its own mirror image and would
  // read up to double. The last line alone stands for those.
  const std::size_t last = bins.size() - 1;
  const std::size_t lobe = 3 * fourier_.size() / (2 * watts.size());
  const Hertz spacing{1 / (static_cast<double>(fourier_.size()) * step_.si())};
  std::vector<SpectralLine> result;
  result.reserve(last);
  for (std::size_t k = 1; k <= last; ++k) {
    if (k + lobe > last) k = last;
    const double magnitude = std::sqrt(std::norm(std::complex<double>{bins[k]}));
    result.push_back({spacing * static_cast<double>(k), Watts{(k == last ? 1 : 2) * magnitude / taper_sum_}});
  }
  return result;
}

std::vector<SpectralLine> peak_spectrum(std::span<const Watts> power, Seconds step, Seconds window) {
  const std::size_t samples = std::min(power.size(), static_cast<std::size_t>(std::llround(window / step)));
  if (samples < SlidingWindow::least_samples) return {};
  PeakHold hold{samples, step};
  for (const Watts sample : power) hold.push({}, sample.si());
  return hold.finish();
}

std::vector<SpectralLine> peak_spectrum(const Trace& trace, Seconds window) {
  if (trace.summary().samples < SlidingWindow::least_samples) return {};
  window = std::min(window, trace.summary().duration);
  const Seconds step = EvenGrid::step_for(trace.sampling().step, window);
  const auto samples = static_cast<std::size_t>(window / step + 1e-6);
  if (samples < SlidingWindow::least_samples) return {};
  PeakHold hold{samples, step};
  EvenGrid grid{step, window};
  for (const auto [time, power] : trace) grid.add(time, power, hold);
  return hold.finish();
}

}  // namespace dimmer::sim
