package server

import (
	"runtime/debug"
	"strings"
)

// Version returns the version of the program, as the Go toolchain recorded it, or "devel".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}
