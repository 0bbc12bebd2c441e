package sql_test

import (
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

func TestNearest(t *testing.T) {
	candidates := []string{"path", "format", "parallelism", "x"}
	for word, want := range map[string]string{
		"fromat": "format", "PATHS": "path", "paralelism": "parallelism", "topic": "", "y": "", "": "",
	} {
		if got, ok := sql.Nearest(word, candidates); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
