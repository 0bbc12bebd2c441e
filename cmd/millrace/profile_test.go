//go:build linux

package main

import (
	"errors"
	"strings"
	"syscall"
	"testing"
)

func TestAProfileThatCannotBeWrittenIsAnError(t *testing.T) {
	profile := cpuProfile{path: "/dev/full"}
	if err := profile.start(); err != nil {
		t.Fatal(err)
	}
	if err := profile.stop(); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "--cpu-profile") {
		t.Errorf("got %v", err)
	}
}
