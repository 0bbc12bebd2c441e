#!/usr/bin/env bash
# Runs queries.sql on Flink in streaming mode and prints one TSV line per query.
#   flink.sh time   DATA_DIR [NAME...]   name, wall s, CPU s, GC s, JIT s, checkpoints, largest checkpoint MB, peak RSS MB
#   flink.sh digest DATA_DIR [NAME...]   name, rows, checksum
# FLINK_JARS   Flink's lib directory (default: install from conda-forge into the user's cache)
# WARMUP_DATA  a smaller data set that each query runs on before it is timed
# TUNING       "batched" for mini-batches and the parallel collector (default), or "plain" for neither and G1
# HEAP_MB      the heap (16384)
# FLINK_SET    extra Flink settings, as "key=value key=value"
# JAVA_OPTS    replaces the heap and collector flags
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
[[ $# -ge 2 && $1 =~ ^(time|digest)$ ]] || { sed -n '2,10s/^# //p' "$0" >&2; exit 2; }

if [[ -z ${FLINK_JARS:-} ]]; then
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/nexmark/flink-2.2.0
  [[ -d $prefix ]] || micromamba create -qy -p "$prefix" -c conda-forge apache-flink-libraries=2.2.0 >&2
  FLINK_JARS=$(dirname "$(find "$prefix" -name 'flink-dist-*.jar' -print -quit)")
fi

heap=${HEAP_MB:-16384}
case ${TUNING:-batched} in
batched) collector="-Xmn$((heap * 3 / 8))m -XX:+UseParallelGC -XX:+UseTransparentHugePages" ;;
plain)
  collector=-XX:+UseG1GC
  export FLINK_SET="table.exec.mini-batch.enabled=false table.optimizer.agg-phase-strategy=AUTO ${FLINK_SET:-}"
  ;;
*) echo "TUNING is batched or plain" >&2; exit 2 ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
javac -proc:none -nowarn -cp "$FLINK_JARS/*" -d "$scratch" "$here/FlinkRun.java"
# shellcheck disable=SC2086
java ${JAVA_OPTS:--Xms${heap}m -Xmx${heap}m -XX:+AlwaysPreTouch $collector} \
  -XX:+ExitOnOutOfMemoryError -XX:MaxDirectMemorySize=1g \
  --add-opens=java.base/java.{lang,util}=ALL-UNNAMED -Djava.io.tmpdir="$scratch" \
  -cp "$scratch:$FLINK_JARS/*" FlinkRun "$here/../../cmd/internal/nexmark/queries.sql" "$@"
