package script

import (
	"context"
	"io"

	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/server/internal/session"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
)

// Exec runs statements up to the first that fails. Unlike Run, it prints nothing, keeps no bookmark and waits for no query.
func Exec(ctx context.Context, engine *session.Engine, text string) error {
	statements, err := binder.Parse(text)
	if err != nil {
		return err
	}
	direct, err := engine.Direct(auth.Owner(), func(*sql.Error) {})
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = direct.Run(ctx, statements[i], newPrinter(io.Discard))
	}
	return err
}
