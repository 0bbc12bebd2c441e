package types

import (
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql"
)

// SessionZone finds a zone as SET TIME ZONE does, by IANA name or by POSIX offset, and returns the name's usual
// spelling. Unlike LoadZone it knows no abbreviations, so CET has summer time. The empty name is UTC.
func SessionZone(name string) (_ Zone, spelled string, _ error) {
	switch strings.ToUpper(name) {
	case "", "UTC":
		return Zone{}, "UTC", nil
	case "ETC/UTC":
		return Zone{}, "Etc/UTC", nil
	}
	if west, ok := posixOffset(name); ok {
		spelled = strings.ToUpper(name)
		return Zone{east: -west, name: spelled}, spelled, nil
	}
	if rules := loadRules(name); rules != nil {
		return Zone{rules: rules, name: rules.String()}, rules.String(), nil
	}
	return Zone{}, "", unknownZone(name)
}

func unknownZone(name string) error {
	return sql.Errorf(sql.InvalidParameterValue, "time zone %s not recognized", quote(name)).WithHint("Use an IANA name such as Europe/Paris.")
}

// Name returns the name by which SessionZone finds z again. It is empty for UTC, and for a zone from LoadZone.
func (z Zone) Name() string { return z.name }

// PlainName returns the name by which LoadZone finds a zone from SessionZone.
func (z Zone) PlainName() string {
	if _, taken := abbreviations[strings.ToLower(z.name)]; taken {
		return fileMark + z.name
	}
	return z.name
}

// Abbreviation returns what a zone from SessionZone calls its time at an instant, such as CEST.
func (z Zone) Abbreviation(utc int64) string {
	switch s := (scanner{z.name}); {
	case z.rules != nil:
		abbreviation, _ := time.UnixMicro(utc).In(z.rules).Zone()
		return abbreviation
	case z.name == "":
		return "UTC"
	default:
		return s.posixName()
	}
}

// Spread returns how far apart the zone's offsets have ever been, and so how much a day there can differ from 24 hours.
func (z Zone) Spread() int64 {
	if z.rules == nil {
		return 0
	}
	// Rules repeat from one year to the next long before this.
	const lastYear = 2100
	least, greatest := z.offsetAt(MinTimestamp), z.offsetAt(MinTimestamp)
	for _, at := time.UnixMicro(MinTimestamp).In(z.rules).ZoneBounds(); !at.IsZero() && at.Year() < lastYear; _, at = at.Add(24 * time.Hour).ZoneBounds() {
		offset := z.offsetAt(at.UnixMicro())
		least, greatest = min(least, offset), max(greatest, offset)
	}
	return greatest - least
}

// AddSpan moves an instant by months and then days on the zone's calendar, and then by elapsed time.
func (z Zone) AddSpan(utc int64, s Span) (_ int64, err error) {
	if z == (Zone{}) {
		return AddSpan(utc, s)
	}
	for _, step := range [...]Span{{Months: s.Months}, {Days: s.Days}} {
		if step == (Span{}) {
			continue
		}
		if utc, err = AddSpan(z.ToLocal(utc), step); err != nil {
			return 0, err
		}
		utc = z.ToUTC(utc)
	}
	return AddSpan(utc, Span{Micros: s.Micros})
}

// HoldsInstants reports whether t is or contains a timestamptz, whose text depends on a zone.
func (t Type) HoldsInstants() bool {
	if t.Kind == Array {
		return t.Elem().HoldsInstants()
	}
	for _, field := range t.Fields() {
		if field.Type.HoldsInstants() {
			return true
		}
	}
	return t.Kind == Timestamptz
}

// Parse is the function Parse, with times that name no zone read in z.
func (z Zone) Parse(t Type, text string) (v Value, err error) {
	switch {
	case t.Kind == Timestamptz:
		v.Int, err = parseMoment(t, text, z)
	case t.Kind == Array && !t.Vector:
		v.Text, err = asText(z.parseArray(t.Elem(), text))
	case t.Kind == Row:
		v.Text, err = asText(z.parseRow(t, text))
	default:
		return Parse(t, text)
	}
	return v, err
}

// AppendText is the function AppendText, with instants shown in z.
func (z Zone) AppendText(dst []byte, t Type, v Value) []byte {
	switch {
	case t.Kind == Timestamptz:
		return z.appendInstant(dst, v.Int, ' ')
	case t.Kind == Array && !t.Vector:
		return z.appendArray(dst, t, v.Text)
	case t.Kind == Row:
		return z.appendRow(dst, t, v.Text)
	default:
		return AppendText(dst, t, v)
	}
}

// appendInstant writes SQL's form if the separator is a space, and else that of JSON, whose offset always has minutes.
func (z Zone) appendInstant(dst []byte, utc int64, separator byte) []byte {
	east := z.offsetAt(utc)
	days, timeOfDay := SplitTimestamp(utc + east)
	era := ""
	if days < MinDate { // West of Greenwich, the first instants fall on the last day of 1 BC.
		days, era = DateOf(1, 12, 31), " BC"
	}
	dst = appendClock(append(appendDate(dst, days), separator), uint64(timeOfDay))
	if dst = append(dst, '+'); east < 0 {
		dst[len(dst)-1], east = '-', -east
	}
	seconds := uint64(east / MicrosPerSecond)
	if dst = appendPadded(dst, seconds/3600, 2); seconds%3600 != 0 || separator != ' ' {
		dst = appendPadded(append(dst, ':'), seconds/60%60, 2)
	}
	if seconds%60 != 0 {
		dst = appendPadded(append(dst, ':'), seconds%60, 2)
	}
	return append(dst, era...)
}
