package session

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// withSettings adds the functions that read and change a session to those of the catalogs.
type withSettings struct {
	catalog.System
	session *session
}

func (w withSettings) Functions(name string) []catalog.SystemFunction {
	overload := func(strict bool, compute func([]types.Value) (types.Value, error), args ...types.Kind) catalog.SystemFunction {
		f := catalog.SystemFunction{Function: catalog.Function{Name: name, Result: types.Of(types.Text), Strict: strict}, Compute: compute}
		for _, kind := range args {
			f.Args = append(f.Args, types.Field{Type: types.Of(kind)})
		}
		return f
	}
	switch s := w.session; scalar.Op(name) {
	case scalar.CurrentSetting:
		return []catalog.SystemFunction{overload(true, s.currentSetting, types.Text), overload(true, s.currentSetting, types.Text, types.Bool)}
	case scalar.SetConfig:
		return []catalog.SystemFunction{overload(false, s.setConfig, types.Text, types.Text, types.Bool)}
	case "pg_advisory_unlock_all": // Pools call it. No session can hold such a lock.
		return []catalog.SystemFunction{overload(true, func([]types.Value) (types.Value, error) { return types.Value{}, nil })}
	case "pg_backend_pid":
		f := overload(true, func([]types.Value) (types.Value, error) {
			return types.Value{Int: int64(int32(s.client.ProcessID()))}, nil
		})
		f.Result = types.Of(types.Int4)
		return []catalog.SystemFunction{f}
	default:
		return w.System.Functions(name)
	}
}

func (s *session) currentSetting(args []types.Value) (types.Value, error) {
	entry, err := s.settings.Get(args[0].Text)
	if missingOK := len(args) > 1 && args[1].Bool; err != nil && missingOK {
		return types.Value{Null: true}, nil
	}
	return types.Value{Text: entry.Value}, err
}

func (s *session) setConfig(args []types.Value) (types.Value, error) {
	name, value, local := strings.Clone(args[0].Text), args[1], !args[2].Null && args[2].Bool
	if args[0].Null {
		return types.Value{}, sql.Errorf(sql.NullValueNotAllowed, "SET requires parameter name")
	}
	if s.tx == nil {
		return types.Value{}, sql.Unsupported("set_config in a cursor that has outlived its transaction")
	}
	err := s.assign(local, func() error {
		if value.Null {
			return s.settings.Reset(name)
		}
		return s.settings.Set(name, strings.Clone(value.Text))
	})
	if err != nil {
		return types.Value{}, err
	}
	return s.currentSetting(args[:1])
}
