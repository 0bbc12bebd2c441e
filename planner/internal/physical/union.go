package physical

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
)

func (b *Builder) union(*logical.Union) (Stream, error) { return Stream{}, sql.Unsupported("Union") }

func (b *Builder) generate(*logical.Generate) (Stream, error) {
	return Stream{}, sql.Unsupported("Generate")
}
