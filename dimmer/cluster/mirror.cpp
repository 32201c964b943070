#include "dimmer/cluster/mirror.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dimmer/daemon/checkpoint.hpp"
#include "dimmer/daemon/records.hpp"

namespace dimmer::cluster {
namespace {

using daemon::place_in_log;

void enter(const std::vector<store::Record>& changes, auto& records) {
  for (const auto& [kind, id, body] : changes) {
    body ? void(records[{kind, id}] = *body) : void(records.erase({kind, id}));
  }
}

template <class T>
void move_to_end(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

bool is_entered_by_users(const std::string& kind) {
  return kind == daemon::job_kind || kind == daemon::limit_kind || kind == daemon::token_kind;
}

}  // namespace

Mirror::Mirror(const std::vector<store::Record>& stored, std::string name, bool reseed)
    : name_(std::move(name)), epoch_(daemon::find_checkpoint(stored, false).epoch) {
  enter(stored, held_);
  const auto record = held_.extract({place_in_log.kind, place_in_log.id});
  reseeding_ = reseed && !record;
  if (!record) return;
  const json::Node place =
      json::Document::parse(record.mapped(), "the stored place", json::Syntax::strict).root();
  if (const std::string_view before = place.required("name").text(); before != name_) {
    throw InputError{
        fmt::format("this state folder has followed {0} on NATS, not {1}. If the site was renamed, "
                    "give --nats-name {0}, or else use a new folder",
                    quote(before), quote(name_))};
  }
  place_ = {static_cast<long>(place.required("epoch").number()),
            static_cast<long>(place.required("number").number())};
}

daemon::Update Mirror::take(News news) {
  if (news.from_start) {
    in_step_ = false;
    logged_.reset();
    tail_ = {};
  }
  daemon::Update update{.live = !news.from_start};
  for (Entry& entry : news.entries) take(entry, update.batch);
  const bool another_leads = update.live && !news.entries.empty();
  if (logged_ && !reseeding_ && (tail_ >= place_ || another_leads)) adopt(update);
  if (!in_step_) return {};
  place_ = tail_;
  if (!update.batch.empty()) update.batch.records.push_back(place_record());
  return update;
}

void Mirror::take(Entry& entry, store::Batch& batch) {
  tail_ = entry.stamp;
  epoch_ = std::max(epoch_, tail_.epoch);
  if (entry.kind == Entry::Kind::whole) logged_.emplace();
  if (logged_) {
    enter(entry.batch.records, *logged_);
  } else if (in_step_) {
    enter(entry.batch.records, held_);
    move_to_end(entry.batch.records, batch.records);
  }
  if (entry.stamp <= place_) return;
  move_to_end(entry.batch.entries, batch.entries);
  move_to_end(entry.batch.history, batch.history);
}

void Mirror::adopt(daemon::Update& update) {
  // Otherwise the log's records descend from ours, and whatever differs was changed on purpose.
  const bool foreign = !in_step_ && (place_ == Stamp{} || tail_ < place_);
  for (const auto& [key, body] : held_) {
    const auto logged = logged_->find(key);
    if (logged == logged_->end()) update.batch.records.push_back({key.first, key.second});
    if (foreign && is_entered_by_users(key.first) && (logged == logged_->end() || logged->second != body)) {
      update.displaced.push_back({key.first, key.second, body});
    }
  }
  for (const auto& [key, body] : *logged_) {
    const auto held = held_.find(key);
    if (held == held_.end() || held->second != body)
      update.batch.records.push_back({key.first, key.second, body});
  }
  held_ = *std::exchange(logged_, std::nullopt);
  in_step_ = true;
}

void Mirror::note(const Entry& entry) {
  enter(entry.batch.records, held_);
  place_ = tail_ = entry.stamp;
  epoch_ = place_.epoch;
  in_step_ = true;
  reseeding_ = false;
  logged_.reset();
}

std::vector<store::Record> Mirror::records() const {
  std::vector<store::Record> records;
  for (const auto& [key, body] : held_) records.push_back({key.first, key.second, body});
  return records;
}

store::Record Mirror::place_record() const {
  daemon::JsonWriter out;
  out.object().field("name", name_).field("epoch", place_.epoch).field("number", place_.number);
  return {place_in_log.kind, place_in_log.id, out.finish()};
}

}  // namespace dimmer::cluster
