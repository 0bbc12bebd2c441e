# shellcheck shell=bash
# Sourced by compare.sh and contrast.sh. It takes their first argument as the folder of data sets, and builds millrace.
[[ $# -ge 1 ]] || { sed -n '2,/^set /s/^# //p' "$0" >&2; exit 2; }
mkdir -p "$1"
sets=$(cd "$1" && pwd)
shift
events=${EVENTS:-5000000}

# folder EVENTS prints where that set is kept, such as DIR/5m.
folder() { echo "$sets/$(sed 's/000000$/m/; s/000$/k/' <<<"$1")${IRREGULAR:+-irregular}"; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -C "$here/../.." -o "$scratch/millrace" ./cmd/millrace
