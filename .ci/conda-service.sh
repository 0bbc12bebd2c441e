# Shared by the services that come from conda-forge. A script sets `packages`, defines `start`, and calls `main "$@"`.
# `start` finds its folder in $dir and its programs in $bin.
set -euo pipefail

service=$(basename "$0")
home=${XDG_CACHE_HOME:-$HOME/.cache}/millrace/$service
bin=$home/bin

install() {
  [[ $(cat "$home/installed" 2>/dev/null) == "${packages[*]}" ]] && return
  rm -rf "$home"
  micromamba create --quiet --yes --prefix "$home" --channel conda-forge "${packages[@]}" >&2
  echo "${packages[*]}" >"$home/installed"
}

# Prints $1 unused ports, from below the ones that the kernel hands out.
free_ports() {
  local port found=0
  for port in $(shuf -i 20000-29999 -n 100); do
    grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 && continue
    printf '%s ' "$port"
    ((++found < $1)) || break
  done
  echo
}

launch() {
  "$@" >"$dir/log" 2>&1 </dev/null &
  echo $! >"$dir/pid"
}

# Runs a check until it passes. If the service dies or takes two minutes, shows its log and fails.
await() {
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > 120)) || ! kill -0 "$(cat "$dir/pid")" 2>/dev/null; then
      echo "$service did not start:" >&2
      tail -n 30 "$dir/log" >&2
      stop
      return 1
    fi
    sleep 0.1
  done
}

# The data is thrown away, so there is no need to wait for a clean end.
stop() {
  local file
  for file in "$dir"/pid "$dir"/*/pid; do
    [[ -f $file ]] || continue
    kill -KILL "$(cat "$file")" 2>/dev/null || true
    rm "$file"
  done
}

main() {
  case "${1:-} $#" in
    "install 1") install ;;
    "start 2") mkdir -p "$2"; dir=$(realpath "$2"); start ;;
    "stop 2") dir=$2 && stop ;;
    *) echo "usage: $0 install | start DIR | stop DIR" >&2 && return 2 ;;
  esac
}
