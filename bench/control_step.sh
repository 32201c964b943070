#!/usr/bin/env bash
# A whole control step beside one solve of the same site's allocation by an LP solver. Times are CPU time.
set -euo pipefail
source "$(dirname "$0")/../scripts/common.sh"
source "$root/bench/allocation/highs.sh"

racks=13889

need_packages "${build_packages[@]}"
configure -DDIMMER_TESTS=ON
compile bench_control_step bench_allocation >/dev/null

problem=$(mktemp --suffix=.mps)
trap 'rm -f "$problem"' EXIT
solver=0
if need_highs; then
  "$build/bin/bench_allocation" "$racks" scattered 1 "$problem" >/dev/null
  read -r solver _ < <("$build/bin/time_highs" "$problem")
fi

printf '%9s %10s %8s %9s %12s\n' GPUs 'median ms' 'mean ms' 'worst ms' allocations
for size in $((racks / 10)) "$racks"; do "$build/bin/bench_control_step" "$size" 1; done | awk -v solver="$solver" '
  { printf "%9d %10.2f %8.2f %9.2f %12d\n", $1, $2, $3, $4, $5; small = large; large = $3 }
  END {
    printf "Ten times the site costs %.1f times as much.\n", large / small
    if (solver > 0) printf "HiGHS takes %.1f ms, or %.1f mean steps.\n", solver, solver / large
  }'
