#include "dimmer/cluster/lease.hpp"

#include "dimmer/daemon/checkpoint.hpp"
#include "dimmer/daemon/clock.hpp"
#include "dimmer/daemon/tokens.hpp"

namespace dimmer::cluster {

using daemon::uptime;

Lease::Lease(const wire::nats::Connection& connection, wire::nats::StreamOptions stream)
    : holder_id_(daemon::make_secret().substr(0, 16)),
      last_led_(uptime()),
      log_(connection, std::move(stream)) {}

void Lease::open(Mirror mirror, std::string url) {
  const std::lock_guard lock{mutex_};
  mirror_ = std::move(mirror);
  url_ = std::move(url);
}

bool Lease::is_held() const { return uptime() < held_until_.load(); }

std::optional<std::string> Lease::holder() const {
  const Sighting sighting = sighting_.get();
  return uptime() - sighting.at < free_after ? sighting.url : std::nullopt;
}

Seconds Lease::vacant_for() const { return uptime() - last_led_.load(); }

daemon::Update Lease::follow() {
  const std::lock_guard lock{mutex_};
  held_until_ = -Seconds::unbounded();
  News news = log_.read();
  if (news.stirred) last_led_ = uptime();
  // After an outage the count starts again, which gives the leader from before it the first turn.
  sighting_.update([&](Sighting& sighting) {
    if (news.from_start) sighting = {};
    if (news.from_start || news.stirred)
      sighting = {sighting.url, uptime(), false, sighting.is_blank && !news.stirred};
    if (news.entries.empty()) return;
    const Entry& last = news.entries.back();
    sighting.is_blank = false;
    sighting.is_free = last.kind == Entry::Kind::resignation || last.holder == holder_id_;
    // An earlier run of this daemon is nowhere to send a client.
    sighting.url = sighting.is_free || last.url == url_ ? std::nullopt : std::optional{last.url};
  });
  return mirror_.take(std::move(news));
}

Seconds Lease::wait_before_claiming(const Sighting& sighting) const {
  // A new log is begun from the fullest state folder at hand.
  if (sighting.is_blank) return mirror_.is_blank() ? 3 * renew_every : renew_every;
  return sighting.is_free ? 0_s : free_after;
}

std::optional<long> Lease::claim() {
  const std::lock_guard lock{mutex_};
  const Sighting sighting = sighting_.get();
  if (uptime() - sighting.at < wait_before_claiming(sighting)) return std::nullopt;
  const long epoch = mirror_.epoch() + 1;
  store::Batch all{mirror_.records()};
  all.records.push_back(daemon::epoch_record(epoch));
  write(Entry::Kind::whole, {epoch, 0}, std::move(all));
  sighting_.set({.at = uptime(), .is_free = true, .is_blank = false});
  return epoch;
}

void Lease::write(Entry::Kind kind, Stamp stamp, store::Batch batch) {
  const Entry entry{kind, stamp, holder_id_, url_, std::move(batch)};
  try {
    held_until_ = log_.append(entry, held_for) + held_for;
  } catch (const wire::nats::Fault&) {
    held_until_ = -Seconds::unbounded();
    throw;
  }
  last_led_ = uptime();
  mirror_.note(entry);
}

void Lease::write_next(Entry::Kind kind, store::Batch batch) {
  if (!is_held()) throw wire::nats::Fault{"the lease has lapsed"};
  write(kind, {mirror_.place().epoch, mirror_.place().number + 1}, std::move(batch));
}

void Lease::replicate(store::Batch& batch) {
  const std::lock_guard lock{mutex_};
  write_next(Entry::Kind::change, batch);
  batch.records.push_back(mirror_.place_record());
}

void Lease::renew() {
  const std::lock_guard lock{mutex_};
  if (log_.wants_whole()) return write_next(Entry::Kind::whole, {mirror_.records()});
  if (held_until_.load() - uptime() < held_for - renew_every) write_next(Entry::Kind::change, {});
}

void Lease::resign() {
  const std::lock_guard lock{mutex_};
  write_next(Entry::Kind::resignation, {});
  held_until_ = -Seconds::unbounded();
}

}  // namespace dimmer::cluster
