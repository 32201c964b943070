#include "dimmer/daemon/checkpoint.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "dimmer/json/document.hpp"

namespace dimmer::daemon {
namespace {

constexpr const char* kind = "checkpoint";

const char* clock_id(bool lockstep) { return lockstep ? "lockstep clock" : "clock"; }

json::Node parse(const store::Record& record) {
  return json::Document::parse(*record.body, "the stored " + record.id, json::Syntax::strict).root();
}

struct ByValue {
  bool operator()(const GpuCommand& a, const GpuCommand& b) const {
    return std::tie(a.cap, a.safe_cap, a.floor, a.hold, a.fall) <
           std::tie(b.cap, b.safe_cap, b.floor, b.hold, b.fall);
  }
};

struct Followers {
  std::vector<std::string_view> racks;
  std::vector<std::string_view> hosts;
};

std::optional<Watts> watts_at(const json::Node& object, std::string_view key) {
  const std::optional<json::Node> member = object.optional(key);
  return member ? std::optional{Watts{member->number()}} : std::nullopt;
}

GpuCommand read_gpu_command(const json::Node& node) {
  const auto or_zero = [&](std::string_view key) { return watts_at(node, key).value_or(0_W).si(); };
  return {Watts{node.required("gpu_cap_w").number()}, Watts{node.required("safe_cap_w").number()},
          Watts{or_zero("gpu_floor_w")}, Seconds{or_zero("gpu_hold_s")},
          WattsPerSecond{or_zero("gpu_fall_w_per_s")}};
}

/// The site file may have changed a platform's range.
GpuCommand within(const Platform& platform, GpuCommand gpu) {
  gpu.cap = std::clamp(gpu.cap, platform.gpu_min_cap, platform.gpu_max_cap);
  gpu.safe_cap = std::clamp(gpu.safe_cap, platform.gpu_min_cap, platform.gpu_max_cap);
  gpu.floor = std::min({gpu.floor, gpu.cap, platform.gpu_max_floor.value_or(0_W)});
  return gpu;
}

void restore_group(const json::Node& group, bool expired, const Setup& setup, Commands& commands) {
  GpuCommand gpu = read_gpu_command(group);
  if (expired) gpu.cap = std::min(gpu.cap, gpu.safe_cap);
  for (const json::Node& name : group.required("racks").items()) {
    if (const auto rack = setup.names.racks.find(name.text())) {
      commands.racks[*rack].gpu = within(setup.site.platform_of(*rack), gpu);
    }
  }
  for (const json::Node& name : group.required("hosts").items()) {
    if (const auto host = setup.names.hosts.find(name.text())) {
      const RackIndex rack = setup.site.rack_of(*host);
      std::vector<HostCommand>& hosts = commands.racks[rack].hosts;
      hosts.insert(std::ranges::lower_bound(hosts, *host, {}, &HostCommand::host),
                   {*host, within(setup.site.platform_of(rack), gpu)});
    }
  }
}

}  // namespace

Checkpoint find_checkpoint(const std::vector<store::Record>& records, bool lockstep) {
  Checkpoint checkpoint;
  for (const store::Record& record : records) {
    if (record.kind != kind) continue;
    if (record.id == "epoch") checkpoint.epoch = static_cast<long>(parse(record).number());
    if (record.id == clock_id(lockstep)) checkpoint.stepped_at = Time{parse(record).number()};
    if (record.id == "commands") checkpoint.commands = record;
  }
  return checkpoint;
}

store::Record epoch_record(long epoch) { return {kind, "epoch", JsonWriter{}.value(epoch).finish()}; }

store::Record clock_record(Time stepped_at, bool lockstep) {
  return {kind, clock_id(lockstep), JsonWriter{}.value(stepped_at).finish()};
}

store::Record commands_record(const Step& step) {
  const Site& site = step.setup->site;
  std::map<GpuCommand, Followers, ByValue> groups;
  for (RackIndex rack = 0; rack < site.racks.size(); ++rack) {
    const RackCommand& command = step.commands.racks[rack];
    groups[command.gpu].racks.push_back(site.racks[rack].id);
    for (const auto& [host, gpu] : command.hosts) groups[gpu].hosts.push_back(site.hosts[host]);
  }
  JsonWriter out;
  out.object().field("shadow", step.setup->shadow).array("gpus");
  for (const auto& [gpu, followers] : groups) {
    write_gpu_command(out.object(), gpu);
    out.field("racks", followers.racks).field("hosts", followers.hosts).end();
  }
  write_store_commands(out.end().key("storage"), site, step.commands);
  return {kind, "commands", out.finish()};
}

std::optional<Commands> commands_in_force(const Checkpoint& checkpoint, const Setup& setup, Time now) {
  if (!checkpoint.commands) return std::nullopt;
  const json::Node root = parse(*checkpoint.commands);
  if (root.required("shadow").boolean() && !setup.shadow) return std::nullopt;
  const Site& site = setup.site;
  Commands commands{.at = now, .valid_for = site.control.valid_for};
  for (RackIndex rack = 0; rack < site.racks.size(); ++rack) {
    commands.racks.push_back({{site.platform_of(rack).gpu_min_cap, site.platform_of(rack).gpu_min_cap}});
  }
  // After the clock was set back, there is no telling how old they are.
  const bool expired = now < checkpoint.stepped_at || now - checkpoint.stepped_at > site.control.valid_for;
  for (const json::Node& group : root.required("gpus").items())
    restore_group(group, expired, setup, commands);
  commands.stores.resize(site.stores.size());
  for (const json::Node& entry : root.required("storage").items()) {
    if (const auto store = setup.names.stores.find(entry.required("id").text())) {
      commands.stores[*store] = {watts_at(entry, "grid_target_w"),
                                 watts_at(entry, "deadband_w").value_or(0_W), watts_at(entry, "power_w"),
                                 watts_at(entry, "charge_limit_w")};
    }
  }
  return commands;
}

}  // namespace dimmer::daemon
