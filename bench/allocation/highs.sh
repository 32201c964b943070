# Sourced by benchmarks that compare with HiGHS, after scripts/common.sh.

# Builds $build/bin/time_highs. HiGHS is taken from the prefix in HIGHS_PREFIX, or else installed from
# conda-forge into the build folder. Fails if neither can be done.
need_highs() {
  local prefix=${HIGHS_PREFIX:-$build/highs}
  if [ ! -d "$prefix/include/highs" ]; then
    if [ -n "${HIGHS_PREFIX:-}" ] || ! command -v micromamba >/dev/null; then
      echo "HiGHS is not in $prefix. Install micromamba, or set HIGHS_PREFIX to where HiGHS is." >&2
      return 1
    fi
    micromamba create -y -q -p "$prefix" -c conda-forge highs >&2 || return
  fi
  cc -O2 -isystem "$prefix/include/highs" "$root/bench/allocation/time_highs.c" -o "$build/bin/time_highs" \
    -L "$prefix/lib" -Wl,-rpath,"$prefix/lib" -lhighs
}
