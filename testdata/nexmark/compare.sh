#!/usr/bin/env bash
# Runs millrace and Flink on the same files, one after the other, and prints their times and the ratio.
#   compare.sh DIR [NAME...]   DIR keeps the data sets; the default is every query that millrace accepts
# EVENTS, WARMUP_EVENTS  sizes of the data set (5000000) and of Flink's warm-up (500000)
# FLINK_HEAP             Flink's heap in GB (16)
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
[[ $# -ge 1 ]] || { sed -n '2,5s/^# //p' "$0" >&2; exit 2; }
mkdir -p "$1"
sets=$(cd "$1" && pwd)
shift
events=${EVENTS:-5000000} warmup_events=${WARMUP_EVENTS:-500000} heap=${FLINK_HEAP:-16}

# folder EVENTS prints where that set is kept, such as DIR/5m.
folder() { echo "$sets/$(sed 's/000000$/m/; s/000$/k/' <<<"$1")"; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -C "$here/../.." -o "$scratch/millrace" ./cmd/millrace
"$scratch/millrace" bench --generate-only --events "$warmup_events" --data "$(folder "$warmup_events")"
"$scratch/millrace" bench --events "$events" --data "$(folder "$events")" "$@" | tee "$scratch/millrace.txt" >&2
# Only millrace writes the files of q10, so it has no ratio.
mapfile -t names < <(awk '$6 == "correct" && $1 != "q10" { print $1 }' "$scratch/millrace.txt")
[[ ${#names[@]} -gt 0 ]] || { echo "millrace ran no query" >&2; exit 1; }

# flink TITLE JAVA_FLAGS SETTINGS times one tuning.
flink() {
  echo "# Flink, $1: query, wall s, CPU s, GC s, JIT s, checkpoints, largest checkpoint MB" >&2
  WARMUP_DATA=$(folder "$warmup_events") JAVA_OPTS="-Xms${heap}g -Xmx${heap}g -XX:+AlwaysPreTouch $2" FLINK_SET=$3 \
    "$here/flink.sh" time "$(folder "$events")" "${names[@]}" | tee -a "$scratch/flink.tsv" >&2
}
flink "mini-batches and the parallel collector" "-Xmn$((heap * 384))m -XX:+UseParallelGC -XX:+UseTransparentHugePages" ""
flink "no mini-batches and G1" -XX:+UseG1GC \
  "table.exec.mini-batch.enabled=false table.optimizer.agg-phase-strategy=AUTO"

# Flink's figure is half its CPU time, as if it never waited on either core, from its better tuning.
awk '
  BEGIN { print "| query | Flink, s | millrace, s | ratio | events/s | CPU, s | peak, MB |\n|---|--:|--:|--:|--:|--:|--:|" }
  FILENAME ~ /tsv$/ { if ($2 ~ /^[0-9.]+$/ && (!($1 in flink) || $3 / 2 < flink[$1])) flink[$1] = $3 / 2; next }
  $6 != "correct" || $1 == "q10" { next }
  !($1 in flink) { printf "| %s | failed | %.2f | | %d | %.2f | %s |\n", $1, $2, $3, $4, $5; next }
  {
    printf "| %s | %.2f | %.2f | %.1f | %d | %.2f | %s |\n", $1, flink[$1], $2, flink[$1] / $2, $3, $4, $5
    theirs += log(flink[$1]); ours += log($2); n++
  }
  END {
    if (n) printf "| geometric mean | %.2f | %.2f | %.1f | | | |\n", exp(theirs / n), exp(ours / n), exp((theirs - ours) / n)
  }
' "$scratch/flink.tsv" "$scratch/millrace.txt"
