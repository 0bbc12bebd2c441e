package binder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

const (
	groupWindowHint = "Read FROM TABLE(%s(TABLE t, DESCRIPTOR(ts), %s)), and GROUP BY window_start, window_end."
	windowBoundHint = "Read from a window function such as TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)), and select %s."
)

// flinkRewrites says what to write in place of each of Flink's functions that has another form here.
var flinkRewrites = map[string]string{
	"tumble":  fmt.Sprintf(groupWindowHint, "TUMBLE", "size"),
	"hop":     fmt.Sprintf(groupWindowHint, "HOP", "slide, size"),
	"session": fmt.Sprintf(groupWindowHint, "SESSION", "gap"),

	"date_format":           "Write to_char(ts, 'YYYY-MM-DD HH24:MI:SS').",
	"timestampadd":          "Write ts + n * INTERVAL '1 minute'.",
	"timestampdiff":         "Write extract(epoch FROM later - earlier), which counts seconds.",
	"to_timestamp_ltz":      "Write to_timestamp(milliseconds / 1000.0).",
	"from_unixtime":         "Write to_char(to_timestamp(seconds), 'YYYY-MM-DD HH24:MI:SS').",
	"unix_timestamp":        "Write extract(epoch FROM ts)::bigint.",
	"convert_tz":            "Write ts AT TIME ZONE source AT TIME ZONE target.",
	"current_row_timestamp": "Write proctime().",
	"current_watermark":     "Read the column watermark of millrace.queries. Late rows are in millrace.rejected_rows.",
	"source_watermark":      "Write WATERMARK FOR ts AS ts - INTERVAL '5' SECOND.",
	"json_exists":           "Write text::jsonb #> '{key,key}' IS NOT NULL.",
	"is_decimal":            "Write TRY_CAST(text AS numeric) IS NOT NULL.",
	"truncate":              "Write trunc(x, digits).",
	"uuid":                  "Write gen_random_uuid().",
	"array_join":            "Write array_to_string(array, delimiter).",
	"dayofweek":             "Write extract(dow FROM ts) + 1.",
	"dayofmonth":            "Write extract(day FROM ts).",
	"dayofyear":             "Write extract(doy FROM ts).",
	"ifnull":                "Write coalesce(a, b).",
	"nvl":                   "Write coalesce(a, b).",
	"if":                    "Write CASE WHEN condition THEN a ELSE b END.",
	"listagg":               "Write string_agg(x, ',').",
	"collect":               "Write array_agg(x).",
	"instr":                 "Write strpos(text, part).",
	"locate":                "Write strpos(text, part).",
	"regexp":                "Write text ~ pattern.",
	"rand":                  "Write random().",
	"json_value":            "Write text::jsonb #>> '{key,key}'.",
	"json_query":            "Write text::jsonb #> '{key,key}'.",
	"array_contains":        "Write x = ANY (array).",
	"map":                   "Write jsonb_build_object(key, value, …).",
	"str_to_map":            "Write jsonb_build_object(key, value, …).",
}

var windowBounds = map[string]string{"start": "window_start", "end": "window_end", "rowtime": "window_time", "proctime": "proctime()"}

// flinkRewrite returns the hint for one of those functions, or nothing.
func flinkRewrite(name string) string {
	if window, bound, _ := strings.Cut(name, "_"); slices.Contains(windowFunctions, window) && windowBounds[bound] != "" {
		return fmt.Sprintf(windowBoundHint, windowBounds[bound])
	}
	if slices.Contains([]string{"year", "quarter", "month", "week", "hour", "minute", "second"}, name) {
		return fmt.Sprintf("Write extract(%s FROM ts).", name)
	}
	return flinkRewrites[name]
}

// missingOver has a hint for the two window functions that are also aggregates in Flink.
func missingOver(name string) *sql.Error {
	err := sql.Errorf(sql.WrongObjectType, "window function %s requires an OVER clause", name)
	if order, ok := map[string]string{"first_value": "ts", "last_value": "ts DESC"}[name]; ok {
		return err.WithHint("For one row of each group, write SELECT DISTINCT ON (key) … ORDER BY key, %s.", order)
	}
	return err
}
