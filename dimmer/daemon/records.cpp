#include "dimmer/daemon/records.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dimmer/config/job_file.hpp"
#include "dimmer/config/values.hpp"

namespace dimmer::daemon {
namespace {

constexpr const char* tallies_kind = "tallies";

json::Node parse(std::string text) {
  return json::Document::parse(std::move(text), "its record", json::Syntax::strict).root();
}

template <class T>
std::optional<T> number_at(const json::Node& object, std::string_view key) {
  const std::optional<json::Node> member = object.optional(key);
  return member ? std::optional{T{member->number()}} : std::nullopt;
}

/// A stored job without the racks or hosts that the site has lost. Returns how many those are.
std::size_t write_surviving(JsonWriter& out, const json::Node& job, const Names& names) {
  std::size_t lost = 0;
  for (const json::Node& member : job.members()) {
    out.key(member.key());
    if (member.key() != "racks" && member.key() != "hosts") {
      out.raw(member.source());
      continue;
    }
    const NameIndex& known = member.key() == "racks" ? names.racks : names.hosts;
    std::vector<std::string> places = config::read_names(member);
    lost += std::erase_if(places, [&](const std::string& name) { return !known.find(name); });
    if (places.empty()) throw InputError{fmt::format("the site has none of its {} any more", member.key())};
    out.value(places);
  }
  return lost;
}

void restore_job(Ledger& ledger, const json::Node& node, Time now, std::vector<Misfit>& misfits) {
  const Setup& setup = *ledger.setup;
  JsonWriter surviving;
  const std::size_t lost = write_surviving(surviving.object(), node, setup.names);
  JobRecord record{.job = config::read_job(parse(surviving.finish()), setup.site, setup.names, std::nullopt,
                                           {"state", "scheduler", "announced_s", "pinned_cap_w", "stop"}),
                   .scheduler = node.required("scheduler").string(),
                   .announced_at = Time{node.required("announced_s").number()},
                   .asked_at = now,
                   .active_at = now};
  Job& job = record.job;
  record.spec = config::job_to_json(job, setup.site);
  job.waiting = node.required("state").text() == "waiting";
  job.pinned_cap = number_at<Watts>(node, "pinned_cap_w");
  if (const auto stop = node.optional("stop")) {
    job.stop = {Time{stop->required("from_s").number()}, number_at<Time>(*stop, "until_s")};
  }
  if (!ledger.jobs.is_free_for(job)) throw InputError{ledger.jobs.describe_conflict(job)};
  if (lost > 0) {
    misfits.push_back({job_record(job.id, &record),
                       fmt::format("job {} lost {} of its racks or hosts", quote(job.id), lost)});
  }
  ledger.jobs.set(job.id, record);
}

void restore_limit(Ledger& ledger, const std::string& id, const json::Node& node, Time now) {
  LimitRecord record;
  record.limit = {.id = id,
                  .device = ledger.setup->names.devices.at(node.required("device").text()),
                  .power = Watts{node.required("limit_w").number()},
                  .from = Time{node.required("from_s").number()},
                  .until = number_at<Time>(node, "until_s").value_or(Time::never()),
                  .emergency = node.required("emergency").boolean()};
  // An emergency is in force even if the clock has been set back since it was declared.
  if (record.limit.emergency) record.limit.from = std::min(record.limit.from, now);
  record.owner = node.required("owner").string();
  record.reason = node.required("reason").string();
  record.declared_at = Time{node.required("declared_s").number()};
  ledger.limits[id] = std::move(record);
}

void restore_tallies(Ledger& ledger, const json::Node& list) {
  for (const json::Node& entry : list.items()) {
    const auto found = ledger.limits.find(entry.required("id").string());
    if (found == ledger.limits.end()) continue;
    if (found->second.declared_at != number_at<Time>(entry, "declared_s")) continue;
    found->second.tally = {Seconds{entry.required("measured_s").number()},
                           Seconds{entry.required("over_s").number()},
                           number_at<Watts>(entry, "worst_mean_w")};
  }
}

void restore_token(Ledger& ledger, const std::string& name, const json::Node& node) {
  const std::string_view role = node.required("role").text();
  ledger.tokens.set(name, Token{name, role == admin_name ? Role::admin : role_named(role),
                                node.required("sha256").string(), Time{node.required("created_s").number()}});
}

void restore(Ledger& ledger, const store::Record& record, Time now, std::vector<Misfit>& misfits) {
  try {
    if (record.kind == job_kind) restore_job(ledger, parse(*record.body), now, misfits);
    if (record.kind == limit_kind) restore_limit(ledger, record.id, parse(*record.body), now);
    if (record.kind == token_kind) restore_token(ledger, record.id, parse(*record.body));
    if (record.kind == tallies_kind) restore_tallies(ledger, parse(*record.body));
    if (record.kind == release_kind) ledger.release = true;
  } catch (const InputError& error) {
    misfits.push_back({{record.kind, record.id},
                       fmt::format("{} {} no longer fits: {}", record.kind, quote(record.id), error.what())});
  }
}

void remove(Ledger& ledger, const store::Record& record) {
  if (record.kind == job_kind) ledger.jobs.set(record.id, std::nullopt);
  if (record.kind == limit_kind) ledger.limits.erase(record.id);
  if (record.kind == token_kind) ledger.tokens.set(record.id, std::nullopt);
  if (record.kind == release_kind) ledger.release = false;
}

}  // namespace

void write_job(JsonWriter& out, const JobRecord& record) {
  const Job& job = record.job;
  out.members_of(record.spec).field("state", job.waiting ? "waiting" : "admitted");
  out.field("scheduler", record.scheduler).field("announced_s", record.announced_at);
  if (job.pinned_cap) out.field("pinned_cap_w", job.pinned_cap);
  if (job.stop) out.object("stop").field("from_s", job.stop->from).field("until_s", job.stop->until).end();
}

void write_limit(JsonWriter& out, const LimitRecord& record, const Site& site) {
  const Limit& limit = record.limit;
  out.field("id", limit.id).field("device", site.devices[limit.device].id).field("limit_w", limit.power);
  out.field("from_s", limit.from).field("until_s", limit.until).field("emergency", limit.emergency);
  out.field("owner", record.owner).field("reason", record.reason).field("declared_s", record.declared_at);
}

void write_tally(JsonWriter& out, const LimitTally& tally) {
  out.field("measured_s", tally.measured).field("over_s", tally.over).field("worst_mean_w", tally.worst_mean);
}

store::Record job_record(const std::string& id, const JobRecord* job) {
  if (job == nullptr) return {job_kind, id};
  JsonWriter out;
  write_job(out.object(), *job);
  return {job_kind, id, out.finish()};
}

store::Record limit_record(const std::string& id, const LimitRecord* limit, const Site& site) {
  if (limit == nullptr) return {limit_kind, id};
  JsonWriter out;
  write_limit(out.object(), *limit, site);
  return {limit_kind, id, out.finish()};
}

store::Record token_record(const std::string& name, const Token* token) {
  if (token == nullptr) return {token_kind, name};
  JsonWriter out;
  out.object().field("role", name_of(token->role)).field("sha256", token->hash);
  return {token_kind, name, out.field("created_s", token->created).finish()};
}

store::Record release_record(bool release) {
  return {release_kind, "", release ? std::optional<std::string>{"{}"} : std::nullopt};
}

store::Record tallies_record(const Ledger& ledger) {
  JsonWriter out;
  out.array();
  for (const auto& [id, record] : ledger.limits) {
    if (record.tally.measured == 0_s) continue;
    write_tally(out.object().field("id", id).field("declared_s", record.declared_at), record.tally);
    out.end();
  }
  return {tallies_kind, "", out.finish()};
}

std::vector<store::Record> site_records(const Ledger& ledger) {
  std::vector<store::Record> records;
  for (const auto& [id, job] : ledger.jobs.all()) records.push_back(job_record(id, &job));
  for (const auto& [id, limit] : ledger.limits)
    records.push_back(limit_record(id, &limit, ledger.setup->site));
  records.push_back(tallies_record(ledger));
  return records;
}

Restored restore_ledger(const std::shared_ptr<const Setup>& setup, const std::vector<store::Record>& records,
                        Time now) {
  Restored restored{Ledger{setup}};
  for (const store::Record& record : records) restore(restored.ledger, record, now, restored.misfits);
  return restored;
}

void apply_records(State& state, const std::vector<store::Record>& records, Time now,
                   std::vector<Misfit>& misfits) {
  // All that change leave before any returns, since jobs may have swapped their hosts. Tallies sort after
  // their limits.
  std::map<std::pair<std::string_view, std::string_view>, const store::Record*> last_word;
  for (const store::Record& record : records) {
    last_word[{record.kind, record.id}] = &record;
    remove(state.ledger, record);
  }
  std::erase_if(misfits, [&](const Misfit& misfit) {
    return last_word.contains({misfit.correction.kind, misfit.correction.id});
  });
  for (const auto& [key, record] : last_word) {
    if (record->body) restore(state.ledger, *record, now, misfits);
    if (!record->body && record->kind == job_kind) state.ended[record->id] = now;
  }
}

}  // namespace dimmer::daemon
