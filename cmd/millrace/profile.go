package main

import (
	"fmt"
	"os"
	"runtime/pprof"
)

// A cpuProfile records the process for "go tool pprof", if it has a path.
type cpuProfile struct {
	path string
	file *os.File
}

func (p *cpuProfile) start() (err error) {
	if p.path == "" {
		return nil
	}
	if p.file, err = os.Create(p.path); err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	return pprof.StartCPUProfile(p.file)
}

func (p *cpuProfile) stop() error {
	if p.file == nil {
		return nil
	}
	pprof.StopCPUProfile()
	return p.file.Close()
}
