// The ledger as stored records. They speak by names, so they outlive changes to the site file.
#pragma once

#include <string>
#include <vector>

#include "dimmer/daemon/state.hpp"
#include "dimmer/store/database.hpp"

namespace dimmer::daemon {

inline constexpr const char* job_kind = "job";
inline constexpr const char* limit_kind = "limit";
inline constexpr const char* token_kind = "token";
inline constexpr const char* release_kind = "release";

/// A null entry gives the record that deletes it.
store::Record job_record(const std::string& id, const JobRecord* job);
store::Record limit_record(const std::string& id, const LimitRecord* limit, const Site& site);
store::Record token_record(const std::string& name, const Token* token);
store::Record release_record(bool release);

/// How far each limit's tally has come. It changes with every step, so it is written with the steps.
store::Record tallies_record(const Ledger& ledger);

/// Every job and limit, and the tallies.
std::vector<store::Record> site_records(const Ledger& ledger);

/// These write members into an open object.
void write_job(JsonWriter& out, const JobRecord& record);
void write_limit(JsonWriter& out, const LimitRecord& record, const Site& site);
void write_tally(JsonWriter& out, const LimitTally& tally);

/// A record that the site has outgrown.
struct Misfit {
  store::Record correction;  ///< deletes or rewrites it
  std::string loss;          ///< the same in words
};

struct Restored {
  Ledger ledger;
  std::vector<Misfit> misfits;
};

/// A job keeps those of its racks and hosts that the site still has. Records of other kinds are passed over.
Restored restore_ledger(const std::shared_ptr<const Setup>& setup, const std::vector<store::Record>& records,
                        Time now);

/// Makes in a standby's ledger the changes that the leader made in its own, and brings `misfits` up to date.
void apply_records(State& state, const std::vector<store::Record>& records, Time now,
                   std::vector<Misfit>& misfits);

}  // namespace dimmer::daemon
