package session

import (
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql/statement"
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

func (s *session) deallocate(st *statement.Deallocate) (tag string, err error) {
	if st.Name == nil {
		s.client.DeallocateAll()
		return "DEALLOCATE ALL", nil
	}
	return "DEALLOCATE", s.client.Deallocate(st.Name.Text)
}
