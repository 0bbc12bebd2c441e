package planner

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/planner/internal/physical"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

const onErrorFail = "fail"

// An Upgrade is a value of the option upgrade, or is empty: state carries over if it can, and else it is as for Rebuild.
type Upgrade string

const (
	// Rebuild computes the whole result again, unless the sources have lost some of what it came from.
	Rebuild Upgrade = "rebuild"
	// KeepHistory leaves the results so far, and applies the new logic from now on.
	KeepHistory Upgrade = "keep_history"
	// DiscardHistory computes the result again from whatever the sources still hold.
	DiscardHistory Upgrade = "discard_history"
)

type options struct {
	mode               physical.Mode
	sinkParallelism    int
	checkpointInterval time.Duration
	slotSharing        bool
	// onError is empty unless the query sets it.
	onError       string
	retention     time.Duration
	fromSavepoint string
	upgrade       string
}

// A setter stores an option's value, or returns what the value should have been.
type setter func(value string) (want string)

func parseOptions(given []statement.Option, defaults Defaults) (options, error) {
	opts := options{
		mode:               physical.Mode{Streaming: true, Chaining: true, Parallelism: min(max(defaults.Parallelism, 1), jobgraph.KeyGroups)},
		checkpointInterval: time.Second, slotSharing: true,
	}
	var emit string
	var stateTTL time.Duration
	setters := map[string]setter{
		"parallelism":         setParallelism(&opts.mode.Parallelism),
		"sink_parallelism":    setParallelism(&opts.sinkParallelism),
		"checkpoint_interval": setInterval(&opts.checkpointInterval, "1 day", 1),
		"on_error":            setChoice(&opts.onError, "reject", onErrorFail),
		"emit":                setChoice(&emit, "final", "updates"),
		"slot_sharing":        setBool(&opts.slotSharing),
		"chaining":            setBool(&opts.mode.Chaining),
		"retention":           setInterval(&opts.retention, "36500 days", 36500),
		"state_ttl":           setInterval(&stateTTL, "36500 days", 36500),
		"from_savepoint":      setURL(&opts.fromSavepoint),
		"upgrade":             setChoice(&opts.upgrade, string(Rebuild), string(KeepHistory), string(DiscardHistory)),
	}
	for _, option := range given {
		set, known := setters[option.Key]
		if !known {
			return opts, unknownOption(option, slices.Sorted(maps.Keys(setters)))
		}
		if want := set(option.Value); want != "" {
			return opts, sql.Errorf(sql.InvalidParameterValue, "invalid value %q for option %q", option.Value, option.Key).
				At(option.Pos).WithHint("Use %s.", want)
		}
	}
	opts.mode.EmitUpdates, opts.mode.StateTTL = emit == "updates", stateTTL.Microseconds()
	return opts, nil
}

func unknownOption(option statement.Option, known []string) error {
	err := sql.Errorf(sql.InvalidParameterValue, "unknown query option %q", option.Key).At(option.Pos)
	if nearest, ok := sql.Nearest(option.Key, known); ok {
		return err.WithHint("Perhaps you meant %q.", nearest)
	}
	return err.WithHint("The options are %s.", strings.Join(known, ", "))
}

func setParallelism(target *int) setter {
	return func(value string) string {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > jobgraph.KeyGroups {
			return "a whole number from 1 to " + strconv.Itoa(jobgraph.KeyGroups)
		}
		*target = n
		return ""
	}
}

// setInterval wants a unit, because a bare number is seconds to PostgreSQL and milliseconds to Flink.
func setInterval(target *time.Duration, longest string, longestDays int64) setter {
	return func(value string) string {
		parsed, err := types.Parse(types.Of(types.Interval), value)
		days, micros := parsed.Span.Length()
		_, notNumber := strconv.ParseFloat(strings.TrimSpace(value), 64)
		interval := time.Duration(days*types.MicrosPerDay+micros) * time.Microsecond
		if err != nil || notNumber == nil || days < 0 || days > longestDays ||
			interval < time.Millisecond || interval > time.Duration(longestDays)*24*time.Hour {
			return "an interval from '1 ms' to '" + longest + "', with its unit"
		}
		*target = interval
		return ""
	}
}

func setChoice(target *string, choices ...string) setter {
	return func(value string) string {
		if *target = strings.ToLower(value); !slices.Contains(choices, *target) {
			return "'" + strings.Join(choices, "' or '") + "'"
		}
		return ""
	}
}

func setBool(target *bool) setter {
	return func(value string) string {
		parsed, err := types.Parse(types.Of(types.Bool), value)
		if err != nil {
			return "true or false"
		}
		*target = parsed.Bool
		return ""
	}
}

func setURL(target *string) setter {
	return func(value string) string {
		if *target = value; value == "" {
			return "the URL that ALTER STREAMING QUERY ... SAVEPOINT returned"
		}
		return ""
	}
}
