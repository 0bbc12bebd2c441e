package types

import (
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zone names must work on a machine with no zone files.
)

// A Zone converts between UTC and local time. The zero Zone is UTC.
type Zone struct {
	// rules is nil for a fixed offset.
	rules *time.Location
	// east is the fixed offset in microseconds.
	east int64
	// name is set by SessionZone.
	name string
}

// abbreviations are fixed offsets in minutes east. As in PostgreSQL they come before
// zone names, so CET has no summer time.
var abbreviations = map[string]int64{
	"z": 0, "zulu": 0, "ut": 0, "utc": 0, "uct": 0, "gmt": 0, "wet": 0, "bst": 60, "cet": 60, "met": 60, "cest": 120,
	"mest": 120, "eet": 120, "sast": 120, "eest": 180, "hkt": 480, "awst": 480, "jst": 540, "kst": 540, "acst": 570,
	"aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780, "adt": -180, "ast": -240, "edt": -240, "est": -300,
	"cdt": -300, "cst": -360, "mdt": -360, "mst": -420, "pdt": -420, "pst": -480, "akdt": -480, "akst": -540,
	"hst": -600,
}

// loadedZones maps names to their *time.Location, since loading one reads a file.
var loadedZones sync.Map

// fileMark says, as in POSIX, that a name such as :CET is that of a zone's rules and no abbreviation.
const fileMark = ":"

// LoadZone finds a zone by IANA name, by abbreviation, or by a POSIX offset such as UTC+3, which counts westward.
func LoadZone(name string) (Zone, error) {
	if name == "Z" || name == "UTC" {
		return Zone{}, nil
	}
	if minutes, ok := abbreviations[strings.ToLower(name)]; ok {
		return Zone{east: minutes * MicrosPerMinute}, nil
	}
	if west, ok := posixOffset(name); ok {
		return Zone{east: -west}, nil
	}
	if rules := loadRules(strings.TrimPrefix(name, fileMark)); rules != nil {
		return Zone{rules: rules}, nil
	}
	return Zone{}, unknownZone(name)
}

// loadRules returns nil if no IANA zone has the name.
func loadRules(name string) *time.Location {
	if rules, ok := loadedZones.Load(name); ok {
		return rules.(*time.Location)
	}
	area, place, _ := strings.Cut(name, "/")
	for _, spelling := range []string{
		name, capitalize(name), strings.ToUpper(name), strings.ToUpper(area) + "/" + capitalize(place), capitalize(area) + "/" + strings.ToUpper(place),
	} {
		// Go reads "" as UTC and "Local" as this machine's zone, and so does a system's "localtime" file.
		if spelling == "" || spelling[0] < 'A' || spelling[0] > 'Z' || spelling == "Local" || spelling != path.Clean(spelling) {
			continue
		}
		if rules, err := time.LoadLocation(strings.Clone(spelling)); err == nil {
			loadedZones.Store(strings.Clone(name), rules)
			return rules
		}
	}
	return nil
}

// capitalize spells a name as nearly all IANA names are spelled.
func capitalize(name string) string {
	spelled := []byte(strings.ToLower(name))
	for i, c := range spelled {
		if isLetter(c) && (i == 0 || !isLetter(spelled[i-1])) {
			spelled[i] = c - 'a' + 'A'
		}
	}
	return string(spelled)
}

// posixName takes the abbreviation that starts a POSIX zone: letters, or anything in angle brackets.
func (s *scanner) posixName() string {
	if !s.accept('<') {
		return s.take(isLetter)
	}
	defer s.accept('>')
	return s.take(func(c byte) bool { return c == '+' || c == '-' || c == ':' || isDigit(c) || isLetter(c) })
}

func posixOffset(name string) (west int64, ok bool) {
	s := scanner{name}
	s.posixName()
	negative, hours, minutes := s.minus(), s.take(isDigit), "0"
	if s.accept(':') {
		minutes = s.take(isDigit)
	}
	west = min(smallNumber(hours), 24)*MicrosPerHour + min(smallNumber(minutes), 60)*MicrosPerMinute
	ok = s.done() && hours != "" && minutes != "" && smallNumber(minutes) < 60 && west < MicrosPerDay
	if negative {
		west = -west
	}
	return west, ok
}

func (z Zone) offsetAt(utc int64) int64 {
	if z.rules == nil {
		return z.east
	}
	_, seconds := time.UnixMicro(utc).In(z.rules).Zone()
	return int64(seconds) * MicrosPerSecond
}

// ToLocal returns what clocks in the zone show at an instant.
func (z Zone) ToLocal(utc int64) int64 { return utc + z.offsetAt(utc) }

// ToUTC returns the instant at which clocks in the zone show local.
// A time that they skip is read by the offset before the change, and one that they repeat by the offset after it.
func (z Zone) ToUTC(local int64) int64 {
	if after := z.offsetAt(local + MicrosPerDay); z.offsetAt(local-after) == after {
		return local - after
	}
	return local - z.offsetAt(local-MicrosPerDay)
}
