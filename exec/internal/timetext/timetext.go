// Package timetext prints many timestamps quickly, in the form of types.AppendText.
package timetext

import "github.com/millrace-sql/millrace/sql/types"

// A Printer remembers the last minute that it printed, which neighbours mostly share. The zero value is ready.
type Printer struct {
	minute int64
	// text is the minute up to its last colon.
	text []byte
}

// Append appends a timestamp without time zone.
func (p *Printer) Append(dst []byte, micros int64) []byte {
	if len(p.text) == 0 || uint64(micros-p.minute) >= types.MicrosPerMinute {
		_, timeOfDay := types.SplitTimestamp(micros)
		p.minute = micros - timeOfDay%types.MicrosPerMinute
		p.text = types.AppendText(p.text[:0], types.Of(types.Timestamp), types.Value{Int: p.minute})
		p.text = p.text[:len(p.text)-len("00")]
	}
	within := uint32(micros - p.minute)
	second, fraction := within/types.MicrosPerSecond, within%types.MicrosPerSecond
	dst = appendPair(append(dst, p.text...), second)
	if fraction == 0 {
		return dst
	}
	dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/10000), fraction/100%100), fraction%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendPair(dst []byte, n uint32) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }
