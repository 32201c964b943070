#!/usr/bin/env bash
# One process polls 1,000 emulated BMCs of four GPUs each, once a second, while every twentieth hangs.
# The emulator is a second process on the same machine, and speaks plain HTTP.
set -euo pipefail
source "$(dirname "$0")/../scripts/common.sh"

seconds=${1:-20}

need_packages "${build_packages[@]}"
configure -DDIMMER_TESTS=ON
compile dimmer bench_bmc_polling >/dev/null

folder=$(mktemp -d)
"$build/bin/dimmer" init --hosts 'h[1-1000]' --platform clemente --hosts-per-rack 20 --limit 8MW --output "$folder/site.json" >/dev/null 2>&1
"$build/bin/dimmer" emulate --site "$folder/site.json" --out "$folder/emulated.json" \
  --hang "h[$(seq -s, 20 20 1000)]" >/dev/null 2>"$folder/log" &
emulator=$!
trap 'kill "$emulator"; rm -rf "$folder"' EXIT
until [ -e "$folder/emulated.json" ]; do
  kill -0 "$emulator" 2>/dev/null || { cat "$folder/log" >&2; exit 1; }
  sleep 0.1
done

echo "Ages of the readings in seconds; a poll every second gives 0 to 1."
printf '%-22s %5s %9s %9s %7s %8s %6s %5s\n' '' BMCs answering median 99% oldest cores MB
"$build/bin/bench_bmc_polling" "$folder/emulated.json" "$seconds"
"$build/bin/bench_bmc_polling" "$folder/emulated.json" "$seconds" cap
