#!/usr/bin/env bash
# Finds the smallest heap at which Flink keeps 90% of the speed that it has with 16 GB, and prints one TSV line per query.
#   heap.sh DATA_DIR NAME...   name, heap MB, seconds with that heap, the next smaller heap MB, seconds with 16 GB
# WARMUP_DATA  as for flink.sh
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
[[ $# -ge 2 ]] || { sed -n '2,4s/^# //p' "$0" >&2; exit 2; }
data=$1
shift
heaps=(32 48 64 96 128 192 256 384 512 768 1024 1536 2048 3072 4096 6144 8192 12288 16384)

# seconds NAME HEAP_MB LIMIT prints half the CPU time of the better tuning, or nothing if neither ends within LIMIT seconds.
seconds() {
  for tuning in batched plain; do
    { TUNING=$tuning HEAP_MB=$2 timeout "$3" "$here/flink.sh" time "$data" "$1" || true; } |
      awk -v name="$1" '$1 == name && $2 ~ /^[0-9.]+$/ { print $3 / 2 }'
  done | sort -g | sed -n 1p
}

for name; do
  slow=0 fast=$((${#heaps[@]} - 1))
  full=$(seconds "$name" "${heaps[fast]}" 0)
  [[ -n $full ]] || { echo "Flink did not run $name" >&2; exit 1; }
  kept=$full
  while ((fast - slow > 1)); do
    middle=$(((slow + fast) / 2))
    # A heap that is too small may collect for ever. The half minute is for starting and warming up.
    taken=$(seconds "$name" "${heaps[middle]}" $((${full%.*} * 2 + 30)))
    echo "# $name with ${heaps[middle]} MB: ${taken:-failed}, against $full" >&2
    if [[ -n $taken ]] && awk "BEGIN { exit !($full / $taken >= 0.9) }"; then
      fast=$middle kept=$taken
    else
      slow=$middle
    fi
  done
  printf '%s\t%s\t%s\t%s\t%s\n' "$name" "${heaps[fast]}" "$kept" "${heaps[slow]}" "$full"
done
