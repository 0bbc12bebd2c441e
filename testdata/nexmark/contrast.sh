#!/usr/bin/env bash
# Times millrace against itself with one thing changed, and prints a table for each contrast.
#   contrast.sh DIR [CONTRAST...]   DIR keeps the data sets; the default is every contrast
# The contrasts are table, cores, taskmanagers, scale and checkpoints. The last two need ten times the events.
# EVENTS     the size of the data set (5000000)
# IRREGULAR  as for compare.sh
# QUERIES    names in place of each contrast's own
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/workspace.sh"
usual=(--events "$events" --data "$(folder "$events")" ${IRREGULAR:+--irregular})
tenfold=(--events "${events}0" --data "$(folder "${events}0")" ${IRREGULAR:+--irregular})
every=$(printf 'q%s ' {0..9} 11 {13..23})

bench() { "$scratch/millrace" bench "$@"; }

# contrast FIRST SECOND NAME... calls the functions first and second with each query in turn, so that a slow
# spell of the machine falls on both. FIRST and SECOND are their headings.
contrast() {
  printf '\n| Query | %s, s | %s, s | Ratio | %s, MB | %s, MB |\n|---|--:|--:|--:|--:|--:|\n' "$1" "$2" "$1" "$2"
  for name in ${QUERIES:-${*:3}}; do first "$name" && second "$name" || exit; done | awk '
    $1 !~ /^q[0-9]/ { next }
    ++lines % 2 { seconds = $2; peak = $5; next }
    { printf "| %s | %.2f | %.2f | %.2f | %s | %s |\n", $1, seconds, $2, $2 / seconds, peak, $5; sum += log($2 / seconds); fflush() }
    END { if (lines > 1) printf "| Geometric mean | | | %.2f | | |\n", exp(sum / int(lines / 2)) }'
}

table() {
  first() { bench "${usual[@]}" --runs 5 "$1"; }
  second() { bench "${usual[@]}" --runs 5 --check=false --into-table "$1"; }
  contrast Blackhole "Sink table" q0 q17 q18
}

cores() {
  first() { taskset -c 0,1 "$scratch/millrace" bench "${usual[@]}" --check=false "$1"; }
  second() { taskset -c 0 "$scratch/millrace" bench "${usual[@]}" --check=false --parallelism 1 "$1"; }
  contrast "2 cores" "1 core" "$every"
}

taskmanagers() {
  first() { bench "${usual[@]}" --check=false "$1"; }
  second() { bench "${usual[@]}" --taskmanagers 2 "$1"; }
  contrast "One process" "Two TaskManagers" "$every"
}

scale() {
  bench "${tenfold[@]}" --generate-only
  first() { bench "${usual[@]}" "$1"; }
  second() {
    "$here/duckdb.sh" digest "$(folder "${events}0")" "$1" >"$scratch/answer.tsv" &&
      bench "${tenfold[@]}" --expected "$scratch/answer.tsv" "$1"
  }
  contrast "$events events" "Ten times as many" q5 q7 q8 q11
}

# No set that fits in memory lasts a minute, so each query first reads the bids as often as that takes.
# Repeated bids bring no new keys, so the queries whose state grows are then timed on one pass.
checkpoints() {
  bench "${tenfold[@]}" --generate-only
  long() { bench "${tenfold[@]}" --check=false --runs 1 "$@"; }
  first() {
    repeat=$(long "$1" | awk '$1 ~ /^q[0-9]/ { print int(75 / $2) + 1 }') && long --repeat "$repeat" "$1"
  }
  second() { long --repeat "$repeat" --checkpoint-interval 1s "$1"; }
  contrast "Every 10 s" "Every second" q0 q5 q17 q18
  first() { bench "${tenfold[@]}" --check=false "$1"; }
  second() { bench "${tenfold[@]}" --check=false --checkpoint-interval 1s "$1"; }
  contrast "One pass, every 10 s" "Every second" q4 q9 q17 q18 q20
}

for name in ${*:-table cores taskmanagers scale checkpoints}; do
  [[ $name =~ ^(table|cores|taskmanagers|scale|checkpoints)$ ]] || { echo "there is no contrast $name" >&2; exit 2; }
  "$name"
done
