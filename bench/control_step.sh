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

# The sizes take turns, so that a busy moment falls on both. The solver's site is that of seed 1.
printf '%4s %9s %10s %8s %9s %12s\n' seed GPUs 'median ms' 'mean ms' 'worst ms' allocations
for seed in 1 2 3 4 5; do
  for size in $(((racks + 5) / 10)) "$racks"; do echo "$seed $("$build/bin/bench_control_step" "$size" "$seed")"; done
done | awk -v solver="$solver" '
  { printf "%4d %9d %10.2f %8.2f %9.2f %12d\n", $1, $2, $3, $4, $5, $6; total[NR % 2] += $4 }
  NR == 2 { first = $4 }
  END {
    printf "Ten times the site costs %.1f times as much.\n", total[0] / total[1]
    if (solver > 0) printf "HiGHS takes %.1f ms, or %.1f mean steps.\n", solver, solver / first
  }'
