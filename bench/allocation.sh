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
  ours=$("$build/bin/bench_allocation" "$racks" "$mix" "$problem")
  theirs=
  if $have_highs; then theirs=$("$build/bin/time_highs" "$problem"); fi
  echo "$mix $ours $theirs" | awk '{
    printf "%-12s %8d %6d %8.2f %8.2f", $1, $2, $3, $4, $5
    if (NF > 6) printf " %9.1f %12.1f %10.3f%%", $7, $7 / $4, 100 * $6 / $8
    print ""
  }'
done

echo
for small in $((racks / 10)) "$racks"; do
  for size in "$small" $((10 * small)); do "$build/bin/bench_allocation" "$size" scattered; done | xargs | awk '{
    printf "From %d to %d GPUs: cold costs %.1f times as much, and warm %.1f.\n", $1, $6, $8 / $3, $9 / $4
  }'
done
