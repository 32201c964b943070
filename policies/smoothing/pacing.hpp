// Ramped caps: holding back the slew's proposals as far as the grid rules need.
#pragma once

#include "policies/smoothing/envelope.hpp"

namespace dimmer::policies {

/// Keeps the caps of jobs at rest from using up what working jobs need, and close above a falling floor.
/// `swing` is how far the zone's load may rise at once.
void rein_in_resting(const Tick& tick, Envelope& envelope, Watts swing, Watts needed_elsewhere);

/// Brings caps down ahead of an announced stop. For zones whose storage and floors could not carry it.
void ramp_to_planned_stops(const Tick& tick, Envelope& envelope, WattsPerSecond ramp);

/// Slows cuts so that the expected draw stays at `least` or above. Urgent ones go ahead.
void pace_cuts(Envelope& envelope, Watts least);

/// Scales all raises alike, so that the upper bound stays within `most`.
void pace_raises(Envelope& envelope, Watts most);

/// Lowers caps toward an upper bound of `most`: those of jobs at rest at once, the others within the slew.
void cut_to(const Tick& tick, Envelope& envelope, Watts most);

}  // namespace dimmer::policies
