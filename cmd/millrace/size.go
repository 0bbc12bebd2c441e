package main

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A byteSize is a flag such as 512MB. Its units are powers of 1024, as in PostgreSQL and Flink.
type byteSize int64

var sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?|B)?$`)

func (s *byteSize) Set(text string) error {
	invalid := errors.New("give a size such as 512MB or 4GB")
	match := sizeSyntax.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return invalid
	}
	number, err := strconv.ParseFloat(match[1], 64)
	bytes := math.Ldexp(number, 10*strings.Index(" KMGT", match[2]))
	if err != nil || bytes >= math.MaxInt64 {
		return invalid
	}
	// Whoever writes 512 hardly means bytes.
	if bytes < 1<<20 {
		return errors.New("give at least 1MB, with a unit as in 512MB or 4GB")
	}
	*s = byteSize(bytes)
	return nil
}

func (s *byteSize) String() string { return strconv.FormatInt(int64(*s), 10) }

func (*byteSize) Type() string { return "size" }
