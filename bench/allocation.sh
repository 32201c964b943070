#!/usr/bin/env bash
# The allocator beside an LP solver, on the same problems at a million GPUs. Times are CPU time.
set -euo pipefail
source "$(dirname "$0")/../scripts/common.sh"
source "$root/bench/allocation/highs.sh"

racks=13889

need_packages "${build_packages[@]}"
configure
compile bench_allocation >/dev/null
have_highs=true
need_highs || have_highs=false

problem=$(mktemp --suffix=.mps)
trap 'rm -f "$problem"' EXIT

printf '%-12s %8s %6s %8s %8s %9s %12s %11s\n' mix GPUs jobs 'cold ms' 'warm ms' 'HiGHS ms' HiGHS/cold 'of optimum'
for mix in scattered four-curves dual-feeds packed; do
  ours=$("$build/bin/bench_allocation" "$racks" "$mix" 1 "$problem")
  theirs=
  if $have_highs; then theirs=$("$build/bin/time_highs" "$problem"); fi
  echo "$mix $ours $theirs" | awk '{
    printf "%-12s %8d %6d %8.2f %8.2f", $1, $2, $3, $4, $5
    if (NF > 6) printf " %9.1f %12.1f %10.3f%%", $7, $7 / $4, 100 * $6 / $8
    print ""
  }'
done

# growth RACKS SEEDS: job mixes vary, so times are summed over seeds.
growth() {
  local seed size
  for seed in $(seq "$2"); do
    for size in "$1" $((10 * $1)); do "$build/bin/bench_allocation" "$size" scattered "$seed"; done | xargs
  done | awk '{ small = $1; large = $6; cold += $3; warm += $4; cold10 += $8; warm10 += $9 }
    END { printf "From %d to %d GPUs: cold costs %.1f times as much, and warm %.1f.\n", small, large, cold10 / cold, warm10 / warm }'
}

echo
growth $((racks / 10)) 10
growth "$racks" 2
