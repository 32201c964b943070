#!/usr/bin/env bash
# How fast scenarios and replays run, and that memory doesn't grow with simulated time. Times are CPU time.
set -euo pipefail
source "$(dirname "$0")/../scripts/common.sh"

need_packages "${build_packages[@]}" time
configure
compile dimmer >/dev/null

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# measure LABEL ARGUMENTS...
measure() {
  local label=$1 status=0
  shift
  /usr/bin/time -q -o "$work/usage" -f '%U %S %M' "$build/bin/dimmer" "$@" --json >"$work/out" 2>"$work/err" || status=$?
  if [ "$status" -eq 2 ] || [ "$status" -gt 3 ]; then
    cat "$work/err" >&2
    return "$status"
  fi
  awk -v label="$label" '{ printf "%-52s %7.2f %7.1f\n", label, $1 + $2, $3 / 1024 }' "$work/usage"
}

cat >"$work/million.json" <<'JSON'
{
  "duration": "5 min",
  "site": {
    "version": 1,
    "devices": [
      {"id": "site", "limit": "1700 MW"},
      {"id": "building[1-49]", "parent": "site", "limit": "35 MW", "breaker": true},
      {"id": "msb[1-632]", "parents": "building[1-49]", "limit": "2.8 MW", "breaker": true}
    ],
    "racks": [{"id": "r[1-13889]", "parents": "msb[1-632]", "platform": "clemente"}]
  },
  "mixes": [{"id": "job", "racks": "r[1-13889]", "racks_per_job": [2, 40], "priorities": [0, 5, 10],
             "workloads": ["training", "training", "training", "training", "inference", "rl"]}]
}
JSON

# A daily cycle of 15-25 MW, with a ripple.
awk 'BEGIN {
  print "t_s,power_w"
  for (m = 0; m <= 43200; m++) printf "%d,%.0f\n", 60 * m, 20e6 + 4e6 * sin(m * 6.2832 / 1440) + 1e6 * sin(m * 0.9)
}' >"$work/month.csv"

# Training at 50 MW, with a checkpoint 35 MW lower each minute.
awk 'BEGIN {
  print "t_s,power_w"
  for (n = 0; n <= 9000; n++) {
    printf "%.1f,%.0f\n", n / 10, (n % 600 >= 500 && n % 600 < 580 ? 15e6 : n % 20 >= 15 ? 44e6 : 50e6)
  }
}' >"$work/training.csv"

printf '%-52s %7s %7s\n' run 'CPU s' 'MB'
measure 'near-limit, 1 h' sim near-limit
measure 'near-limit, 8 h' sim near-limit --duration 8h
measure '1,000,008 GPUs, 5 min, uncontrolled' sim "$work/million.json" --policy none
measure '1,000,008 GPUs, 5 min' sim "$work/million.json"
measure 'replay of a month of one-minute samples' replay "$work/month.csv" --limit 22MW
measure 'size on 15 min of training, with its trade-offs' size "$work/training.csv" --rule 20MW/60s --rule 10MW/5s
measure 'size on the month' size "$work/month.csv" --rule 1MW/5min
