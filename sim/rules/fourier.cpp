#include "sim/rules/fourier.hpp"

#include <cstdlib>
#include <new>

#include <kiss_fftr.h>

namespace dimmer::sim {
namespace {

std::shared_ptr<kiss_fftr_state> make_plan(std::size_t size, bool inverse) {
  kiss_fftr_cfg plan = kiss_fftr_alloc(static_cast<int>(size), inverse ? 1 : 0, nullptr, nullptr);
  if (plan == nullptr) throw std::bad_alloc{};
  return {plan, [](kiss_fftr_cfg done) { kiss_fftr_free(done); }};
}

}  // namespace

Fourier::Fourier(std::size_t least_size)
    : size_(static_cast<std::size_t>(kiss_fftr_next_fast_size_real(static_cast<int>(least_size)))),
      forward_(make_plan(size_, false)),
      inverse_(make_plan(size_, true)) {}

Fourier::Bins Fourier::forward(std::vector<float> samples) const {
  samples.resize(size_);
  Bins bins(size_ / 2 + 1);
  kiss_fftr(forward_.get(), samples.data(), reinterpret_cast<kiss_fft_cpx*>(bins.data()));
  return bins;
}

std::vector<float> Fourier::inverse(const Bins& bins) const {
  std::vector<float> samples(size_);
  kiss_fftri(inverse_.get(), reinterpret_cast<const kiss_fft_cpx*>(bins.data()), samples.data());
  for (float& sample : samples) sample /= static_cast<float>(size_);
  return samples;
}

}  // namespace dimmer::sim
