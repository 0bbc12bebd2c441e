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

# contrast ROUNDS FIRST SECOND NAME... calls the functions first and second with each query, turn about, so that a slow
# spell of the machine falls on both. It keeps the fastest round of each. FIRST and SECOND are their headings.
contrast() {
  printf '\n| Query | %s, s | %s, s | Ratio | %s, MB | %s, MB |\n|---|--:|--:|--:|--:|--:|\n' "$2" "$3" "$2" "$3"
  for name in ${QUERIES:-${*:4}}; do
    for _ in $(seq "$1"); do first "$name" && second "$name" || exit; done
  done | awk -v rounds="$1" '
    $1 !~ /^q[0-9]/ { next }
    { side = lines++ % 2; if (!(side in seconds) || $2 < seconds[side]) { seconds[side] = $2; peak[side] = $5 } }
    lines % (2 * rounds) == 0 {
      ratio = seconds[1] / seconds[0]; sum += log(ratio); queries++
      printf "| %s | %.2f | %.2f | %.2f | %s | %s |\n", $1, seconds[0], seconds[1], ratio, peak[0], peak[1]
      fflush(); delete seconds
    }
    END { if (queries) printf "| Geometric mean | | | %.2f | | |\n", exp(sum / queries) }'
}

table() {
  first() { bench "${usual[@]}" --runs 1 --check=false "$1"; }
  second() { bench "${usual[@]}" --runs 1 --check=false --into-table "$1"; }
  contrast 7 Blackhole "Sink table" q0 q17 q18
}

cores() {
  first() { taskset -c 0,1 "$scratch/millrace" bench "${usual[@]}" --runs 1 --check=false "$1"; }
  second() { taskset -c 0 "$scratch/millrace" bench "${usual[@]}" --runs 1 --check=false --parallelism 1 "$1"; }
  contrast 7 "2 cores" "1 core" "$every"
}

taskmanagers() {
  first() { bench "${usual[@]}" --check=false "$1"; }
  second() { bench "${usual[@]}" --taskmanagers 2 "$1"; }
  contrast 1 "One process" "Two TaskManagers" "$every"
}

scale() {
  bench "${tenfold[@]}" --generate-only
  first() { bench "${usual[@]}" "$1"; }
  second() {
    "$here/duckdb.sh" digest "$(folder "${events}0")" "$1" >"$scratch/answer.tsv" &&
      bench "${tenfold[@]}" --expected "$scratch/answer.tsv" "$1"
  }
  contrast 1 "$events events" "Ten times as many" q5 q7 q8 q11
}

# No set that fits in memory lasts a minute, so each query first reads the bids as often as that takes.
# Repeated bids bring no new keys, so the queries whose state grows are then timed on one pass.
checkpoints() {
  bench "${tenfold[@]}" --generate-only
  long() { bench "${tenfold[@]}" --check=false --runs 1 "$@"; }
  # Later passes cost less than the first four, so aiming at 110 s gives over a minute.
  declare -A repeats
  first() {
    [[ -v repeats[$1] ]] || repeats[$1]=$(long --repeat 4 "$1" | awk '$1 ~ /^q[0-9]/ { print int(4 * 110 / $2) + 1 }')
    long --repeat "${repeats[$1]}" "$1"
  }
  second() { long --repeat "${repeats[$1]}" --checkpoint-interval 1s "$1"; }
  contrast 2 "Every 10 s" "Every second" q0 q5 q17 q18
  first() { long "$1"; }
  second() { long --checkpoint-interval 1s "$1"; }
  contrast 3 "One pass, every 10 s" "Every second" q4 q9 q17 q18 q20
}

for name in ${*:-table cores taskmanagers scale checkpoints}; do
  [[ $name =~ ^(table|cores|taskmanagers|scale|checkpoints)$ ]] || { echo "there is no contrast $name" >&2; exit 2; }
  "$name"
done
