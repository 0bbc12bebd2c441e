package physical

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
)

func (b *Builder) join(*logical.Join) (Stream, error) { return Stream{}, sql.Unsupported("Join") }
