package physical

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
)

func (b *Builder) over(*logical.Over) (Stream, error) { return Stream{}, sql.Unsupported("Over") }
