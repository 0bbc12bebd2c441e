#!/usr/bin/env bash
# Runs millrace, DuckDB and Flink on the same files, one after the other, and prints tables of their times.
#   compare.sh DIR [NAME...]   DIR keeps the data sets; the default is every query and every bare scan
# EVENTS, WARMUP_EVENTS  sizes of the data set (5000000) and of Flink's warm-up (500000)
# IRREGULAR              if set, the events have shuffled keys, spaces, escapes and nulls
# HEAP_MB                Flink's heap (16384)
# CHART                  a file for the times as an SVG chart
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/workspace.sh"
warmup_events=${WARMUP_EVENTS:-500000}
data=$(folder "$events") warmup=$(folder "$warmup_events")
bench=("$scratch/millrace" bench ${IRREGULAR:+--irregular})

"${bench[@]}" --generate-only --events "$warmup_events" --data "$warmup"
"${bench[@]}" --events "$events" --data "$data" "$@" | tee "$scratch/millrace.txt" >&2
# Only millrace writes the files of q10, so it has no peers.
mapfile -t names < <(awk '$6 == "correct" && $1 != "q10" { print $1 }' "$scratch/millrace.txt")
[[ ${#names[@]} -gt 0 ]] || { echo "millrace ran no query" >&2; exit 1; }

echo "# DuckDB: query, wall s, CPU s, peak KB" >&2
"$here/duckdb.sh" time "$data" "${names[@]}" | tee "$scratch/duckdb.tsv" >&2
for tuning in batched plain; do
  echo "# Flink, $tuning: query, wall s, CPU s, GC s, JIT s, checkpoints, largest checkpoint MB, peak MB" >&2
  WARMUP_DATA=$warmup TUNING=$tuning "$here/flink.sh" time "$data" "${names[@]}" | tee -a "$scratch/flink.tsv" >&2
done
awk -v chart="${CHART:-}" -f "$here/report.awk" -f "$here/chart.awk" "$scratch"/{flink.tsv,duckdb.tsv,millrace.txt}
