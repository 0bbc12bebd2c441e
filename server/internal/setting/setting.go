// Package setting keeps a session's settings: those of PostgreSQL's that drivers send or ask for.
// It refuses any value that the server would not honour.
package setting

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// Values are the settings of one session. Names may be in any case.
type Values struct {
	current, initial map[string]string
	report           func(name, value string)
	// changes are those of the present transaction.
	changes []change
	// currentBytes is about how much memory current takes.
	currentBytes int
}

// An Entry is one setting, with its name as PostgreSQL spells it.
type Entry struct {
	Name, Value, Description string
	// Default is the value of a session that asks for none, and Initial the one that RESET returns to.
	Default, Initial string
}

// New applies what a client asked for on connecting. It passes to report each value that drivers track,
// at once and after every change.
func New(user string, asked map[string]string, report func(name, value string)) (*Values, error) {
	v := &Values{initial: map[string]string{}, current: map[string]string{}, report: report}
	for _, d := range definitions {
		v.initial[d.name] = d.initial
	}
	v.initial["session_authorization"] = user
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		d, value, err := check(name, asked[name])
		if err != nil {
			return nil, err
		}
		v.initial[d.name] = value
	}
	v.ResetAll()
	v.Commit()
	return v, nil
}

// Set changes one setting.
func (v *Values) Set(name, value string) error {
	d, value, err := check(name, value)
	if err != nil {
		return err
	}
	return v.storeIfRoom(d, value)
}

// Reset returns one setting to the value that the session began with.
func (v *Values) Reset(name string) error {
	d, err := findChangeable(name)
	if err != nil {
		return err
	}
	return v.storeIfRoom(d, v.initial[d.name])
}

// ResetAll resets every setting.
func (v *Values) ResetAll() {
	for _, values := range []map[string]string{v.current, v.initial} {
		for name := range values {
			if isCustom(name) {
				v.store(custom(name), v.initial[name])
			}
		}
	}
	for _, d := range definitions {
		if d.name != Isolation && d.name != ReadOnly {
			v.store(d, v.initial[d.name])
		}
	}
}

const (
	// maxBytes bounds a session's settings, together with the changes that its transaction could undo.
	maxBytes = 64 << 20
	// entryBytes is about what either takes besides its text.
	entryBytes = 128
)

func (v *Values) storeIfRoom(d definition, value string) error {
	if v.currentBytes+v.changedBytes()+len(d.name)+len(value) > maxBytes {
		return sql.Errorf(sql.ProgramLimitExceeded, "the settings of a session can take at most %d MiB", maxBytes>>20).
			WithDetail("Each value that a transaction sets counts until its end.").WithHint("Commit more often, or run RESET ALL.")
	}
	v.store(d, value)
	return nil
}

func (v *Values) store(d definition, value string) {
	old, known := v.current[d.name]
	if d.reported && (!known || old != value) {
		v.report(d.name, value)
	}
	if v.currentBytes += len(value) - len(old); !known {
		v.currentBytes += entryBytes + len(d.name)
	}
	bytesSoFar := v.changedBytes() + entryBytes + len(d.name) + len(old)
	v.changes = append(v.changes, change{definition: d, before: old, after: value, bytesSoFar: bytesSoFar})
	v.current[d.name] = value
}

// Get returns one setting.
func (v *Values) Get(name string) (Entry, error) {
	d, err := find(name)
	if _, known := v.current[d.name]; err == nil && !known {
		err = unrecognized(name)
	}
	return v.entry(d), err
}

func (v *Values) entry(d definition) Entry {
	return Entry{d.name, v.current[d.name], d.description, d.initial, v.initial[d.name]}
}

// All returns every setting, by name.
func (v *Values) All() []Entry {
	entries := make([]Entry, len(definitions))
	for i, d := range definitions {
		entries[i] = v.entry(d)
	}
	return entries
}

// WantsNotices reports whether client_min_messages lets a NOTICE through.
func (v *Values) WantsNotices() bool {
	least := v.current["client_min_messages"]
	return least != "warning" && least != "error"
}

// isCustom reports whether a name is an application's own. Such a setting exists once it has been set.
func isCustom(name string) bool { return strings.Contains(name, ".") }

func custom(name string) definition { return definition{name: strings.ToLower(name), accept: anyText} }

func find(name string) (definition, error) {
	if isCustom(name) {
		return custom(name), nil
	}
	for _, d := range definitions {
		if strings.EqualFold(d.name, name) {
			return d, nil
		}
	}
	return definition{}, unrecognized(name)
}

func unrecognized(name string) error {
	var names []string
	for _, d := range definitions {
		names = append(names, d.name)
	}
	err := sql.Errorf(sql.UndefinedObject, "unrecognized configuration parameter %q", name)
	if nearest, ok := sql.Nearest(name, names); ok {
		return err.WithHint("Did you mean %s?", nearest)
	}
	return err.WithHint("SHOW ALL lists the settings. A streaming query takes its options in WITH (…).")
}

// Changeable reports whether SET takes any value for a setting.
func Changeable(name string) bool {
	_, err := findChangeable(name)
	return err == nil
}

func findChangeable(name string) (definition, error) {
	d, err := find(name)
	if err == nil && d.accept == nil {
		err = sql.Errorf(sql.CantChangeRuntimeParam, "parameter %q cannot be changed", d.name)
	}
	return d, err
}

func check(name, value string) (definition, string, error) {
	d, err := findChangeable(name)
	if err != nil {
		return d, "", err
	}
	if _, err := types.Parse(types.Of(types.Text), value); err != nil {
		return d, "", err
	}
	kept, ok := d.accept(value)
	if ok {
		return d, kept, nil
	}
	if d.whole {
		return d, "", sql.Errorf(sql.InvalidParameterValue, "invalid value for parameter %q: %q", d.name, value).WithHint("%s", d.hint)
	}
	refusal := sql.Unsupported("setting " + d.name + " to " + strconv.Quote(value))
	if refusal.Hint = d.hint; d.hint == "" {
		refusal.Hint = "The only value is " + d.initial + "."
	}
	return d, "", refusal
}
