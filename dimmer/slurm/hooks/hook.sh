#!/bin/sh
# Dimmer's PrologSlurmctld and EpilogSlurmctld. Name this file for both in slurm.conf, and keep hook.conf
# beside it. It always succeeds, since Slurm requeues or cancels a job whose prolog fails.

# Slurm gives its hooks no PATH.
PATH=/usr/local/bin:/usr/bin:/bin
DIMMER=dimmer
DIMMER_WAIT=40s

# A subshell, so that a mistake in hook.conf cannot fail the hook.
trouble=$(
  exec 2>&1
  set -a
  . "${0%/*}/hook.conf"
  "$DIMMER" slurm "${SLURM_SCRIPT_CONTEXT%%_*}" --wait "$DIMMER_WAIT"
)

# Slurm discards what a hook prints.
[ -z "$trouble" ] || logger -t dimmer-slurm -- "job $SLURM_JOB_ID: $trouble" 2>/dev/null
exit 0
