package lexer

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

func TestTokensAreCountedOverAllStatements(t *testing.T) {
	l, err := New(strings.Repeat(strings.Repeat("1,", maxTokens/8)+";", 4))
	read := 0
	for ; err == nil && l.More(); read++ {
		_, err = l.Statement()
	}
	if read != 4 || err == nil || err.Code != sql.StatementTooComplex {
		t.Errorf("statement %d gave %v, want the fourth refused", read, err)
	}
}
