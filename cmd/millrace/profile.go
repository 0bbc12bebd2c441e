package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
)

// A cpuProfile records the process for "go tool pprof", if it has a path.
type cpuProfile struct {
	path string
	file *os.File
	// out keeps the first error of a write, which pprof drops.
	out *bufio.Writer
}

func (p *cpuProfile) start() (err error) {
	if p.path == "" {
		return nil
	}
	if p.file, err = os.Create(p.path); err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	p.out = bufio.NewWriter(p.file)
	return pprof.StartCPUProfile(p.out)
}

func (p *cpuProfile) stop() error {
	if p.file == nil {
		return nil
	}
	pprof.StopCPUProfile()
	if err := errors.Join(p.out.Flush(), p.file.Close()); err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	return nil
}
