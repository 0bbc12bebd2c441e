package setting

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

const timeZone = "TimeZone"

// Zone returns the session's time zone.
func (v *Values) Zone() types.Zone {
	zone, _, _ := types.SessionZone(v.current[timeZone]) // acceptZone has found it.
	return zone
}

// acceptZone takes a name, or hours or an INTERVAL east of Greenwich.
// Any other offset, such as +05:30, is POSIX's and counts westward.
func acceptZone(value string) (string, bool) {
	if hours, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(hours) {
		value = offsetName(hours)
	}
	if text, isInterval := strings.CutPrefix(value, "INTERVAL '"); isInterval {
		east, err := types.Parse(types.Of(types.Interval), strings.TrimSuffix(text, "'"))
		if err != nil || east.Span.Months != 0 || east.Span.Days != 0 {
			return "", false
		}
		value = offsetName(float64(east.Span.Micros) / types.MicrosPerHour)
	}
	_, spelled, err := types.SessionZone(value)
	return spelled, err == nil && value != ""
}

// offsetName returns PostgreSQL's name for the zone that is some hours east, such as <+05:30>-05:30.
func offsetName(hours float64) string {
	minutes := int(math.Round(min(math.Abs(hours), 24) * 60))
	clock := fmt.Sprintf("%02d", minutes/60)
	if minutes%60 != 0 {
		clock += fmt.Sprintf(":%02d", minutes%60)
	}
	if hours < 0 {
		return "<-" + clock + ">+" + clock
	}
	return "<+" + clock + ">-" + clock
}
