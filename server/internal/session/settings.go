package session

import (
	"time"

	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// allSettings is the name in SHOW ALL and RESET ALL.
const allSettings = "all"

func (s *session) showSetting(st *statement.ShowSetting, result pgwire.Result) error {
	if st.Name.Text != allSettings {
		entry, err := s.settings.Get(st.Name.Text)
		if err != nil {
			return err
		}
		return sendText(result, 1, entry.Value)
	}
	var values []string
	for _, entry := range s.settings.All() {
		values = append(values, entry.Name, entry.Value, entry.Description)
	}
	return sendText(result, 3, values...)
}

func (s *session) set(st *statement.Set) (tag string, err error) {
	if st.Local {
		s.warnIfAlone("SET LOCAL")
	}
	err = s.assign(st.Local, func() error {
		tag, err = s.setValue(st)
		return err
	})
	return tag, err
}

func (s *session) setValue(st *statement.Set) (tag string, err error) {
	switch {
	case st.Value != nil:
		return "SET", atName(st.Name, s.settings.Set(st.Name.Text, *st.Value))
	case !st.Reset:
		return "SET", atName(st.Name, s.settings.Reset(st.Name.Text))
	case st.Name.Text == allSettings:
		s.settings.ResetAll()
		return "RESET", nil
	default:
		return "RESET", atName(st.Name, s.settings.Reset(st.Name.Text))
	}
}

func (s *session) discard(st *statement.Discard) error {
	if !st.All {
		return nil
	}
	if s.inBlock() {
		return sql.Errorf(sql.ActiveTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	s.cursors.closeAll()
	s.client.Prepared().Clear()
	s.settings.ResetAll()
	return nil
}

// Zone implements pgwire.Session.
func (s *session) Zone() types.Zone { return s.settings.Zone() }

// StatementTimeout implements pgwire.Session.
func (s *session) StatementTimeout() time.Duration { return s.settings.StatementTimeout() }
