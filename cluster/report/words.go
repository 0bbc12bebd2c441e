package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/sql/types"
)

// grouped writes a number with commas between its thousands.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// size rounds as pg_size_pretty does.
func size(bytes int64) string {
	if bytes < 10<<10 {
		return count(bytes, "byte")
	}
	units := []string{"kB", "MB", "GB", "TB"}
	for bytes >= 10<<20 && len(units) > 1 {
		bytes, units = bytes>>10, units[1:]
	}
	return grouped((bytes+512)>>10) + " " + units[0]
}

func amount(n int64, unit gauge.Unit) string {
	if unit == gauge.Bytes {
		return size(n)
	}
	return count(n, "record")
}

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

// moment writes a time of the wall clock.
func (j *Job) moment(at time.Time) string {
	return fmt.Sprintf("%s UTC (%s ago)", at.UTC().Format(time.DateTime), span(max(0, j.At.Sub(at))))
}

// timestamp writes an event time or a watermark.
func timestamp(micros int64) string {
	switch {
	case micros == batch.EndOfTime:
		return "the end of the input"
	case micros < types.MinTimestamp:
		return "none"
	default:
		return string(types.AppendText(nil, types.Of(types.Timestamp), types.Value{Int: micros}))
	}
}

func splitName(table, split string) string {
	if split == "" {
		return fmt.Sprintf("table %q", table)
	}
	return fmt.Sprintf("split %q of table %q", split, table)
}

// printable keeps users' data from breaking a line, or from steering a terminal.
func printable(line string) string {
	var out strings.Builder
	for _, r := range line {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
