// The Fourier transform of real samples, by KissFFT.
#pragma once

#include <complex>
#include <memory>
#include <vector>

struct kiss_fftr_state;

namespace dimmer::sim {

class Fourier {
 public:
  using Bins = std::vector<std::complex<float>>;

  /// The length is the first from `least_size` that transforms quickly.
  explicit Fourier(std::size_t least_size);

  std::size_t size() const { return size_; }

  /// Pads `samples` with zeros. Bin k of size()/2 + 1 is k cycles in size() samples.
  Bins forward(std::vector<float> samples) const;
  std::vector<float> inverse(const Bins& bins) const;

 private:
  std::size_t size_;
  std::shared_ptr<kiss_fftr_state> forward_;
  std::shared_ptr<kiss_fftr_state> inverse_;
};

}  // namespace dimmer::sim
