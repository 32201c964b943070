// Physical quantities as distinct types, each holding a plain SI number.
#pragma once

#include <compare>
#include <limits>

namespace dimmer {

template <class Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(double si) : si_(si) {}

  /// Greater than any real value: the start of a search for the least.
  static constexpr Quantity unbounded() { return Quantity{std::numeric_limits<double>::infinity()}; }

  constexpr double si() const { return si_; }

  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  friend constexpr bool operator<(Quantity a, Quantity b) { return a.si_ < b.si_; }
  friend constexpr bool operator>(Quantity a, Quantity b) { return a.si_ > b.si_; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return Quantity{a.si_ + b.si_}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity{a.si_ - b.si_}; }
  friend constexpr Quantity operator-(Quantity a) { return Quantity{-a.si_}; }
  friend constexpr Quantity operator*(Quantity a, double k) { return Quantity{a.si_ * k}; }
  friend constexpr Quantity operator*(double k, Quantity a) { return a * k; }
  friend constexpr Quantity operator/(Quantity a, double k) { return Quantity{a.si_ / k}; }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.si_ / b.si_; }
  friend constexpr Quantity abs(Quantity a) { return a.si_ < 0 ? -a : a; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
  constexpr Quantity& operator*=(double k) { return *this = *this * k; }

 private:
  double si_ = 0;
};

using Watts = Quantity<struct WattUnit>;
using Joules = Quantity<struct JouleUnit>;
using Seconds = Quantity<struct SecondUnit>;
using WattsPerSecond = Quantity<struct WattPerSecondUnit>;
using Hertz = Quantity<struct HertzUnit>;

constexpr Joules operator*(Watts p, Seconds t) { return Joules{p.si() * t.si()}; }
constexpr Watts operator*(WattsPerSecond r, Seconds t) { return Watts{r.si() * t.si()}; }
constexpr Watts operator/(Joules e, Seconds t) { return Watts{e.si() / t.si()}; }
constexpr Seconds operator/(Joules e, Watts p) { return Seconds{e.si() / p.si()}; }
constexpr Seconds operator/(Watts p, WattsPerSecond r) { return Seconds{p.si() / r.si()}; }
constexpr WattsPerSecond operator/(Watts p, Seconds t) { return WattsPerSecond{p.si() / t.si()}; }
constexpr Seconds period_of(Hertz f) { return Seconds{1 / f.si()}; }

/// An instant on the caller's clock: Unix time in the daemon, time from the start in a simulation.
class Time {
 public:
  constexpr Time() = default;
  constexpr explicit Time(double seconds) : seconds_(seconds) {}

  static constexpr Time never() { return Time{std::numeric_limits<double>::infinity()}; }
  static constexpr Time long_ago() { return Time{-std::numeric_limits<double>::infinity()}; }

  constexpr double si() const { return seconds_; }

  friend constexpr auto operator<=>(Time, Time) = default;
  friend constexpr Seconds operator-(Time a, Time b) { return Seconds{a.seconds_ - b.seconds_}; }
  friend constexpr Time operator+(Time t, Seconds d) { return Time{t.seconds_ + d.si()}; }
  friend constexpr Time operator-(Time t, Seconds d) { return Time{t.seconds_ - d.si()}; }
  constexpr Time& operator+=(Seconds d) { return *this = *this + d; }

 private:
  double seconds_ = 0;
};

#define DIMMER_LITERAL(suffix, Type, scale)                                                            \
  constexpr Type operator""_##suffix(long double n) { return Type(static_cast<double>(n) * (scale)); } \
  constexpr Type operator""_##suffix(unsigned long long n) { return Type(static_cast<double>(n) * (scale)); }

inline namespace literals {
DIMMER_LITERAL(W, Watts, 1)
DIMMER_LITERAL(kW, Watts, 1e3)
DIMMER_LITERAL(MW, Watts, 1e6)
DIMMER_LITERAL(J, Joules, 1)
DIMMER_LITERAL(kJ, Joules, 1e3)
DIMMER_LITERAL(kWh, Joules, 3.6e6)
DIMMER_LITERAL(MWh, Joules, 3.6e9)
DIMMER_LITERAL(ms, Seconds, 1e-3)
DIMMER_LITERAL(s, Seconds, 1)
DIMMER_LITERAL(min, Seconds, 60)
DIMMER_LITERAL(h, Seconds, 3600)
DIMMER_LITERAL(Hz, Hertz, 1)
}  // namespace literals

#undef DIMMER_LITERAL

}  // namespace dimmer
