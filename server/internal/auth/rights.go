package auth

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// Rights returns the user as which an identity acts now. A name that an open server let in is a superuser's,
// unless there is a user of that name.
func (u Users) Rights(who Identity) (*catalog.User, error) {
	view := u.Cluster.View()
	defer view.Release()
	user, err := view.User(who.Name)
	switch {
	case err != nil:
		return nil, err
	case who.owner, who.id == "" && user == nil:
		return &catalog.User{Name: who.Name, Superuser: true}, nil
	case user == nil, who.id != "" && who.id != user.ID:
		return nil, sql.Errorf(sql.InvalidAuthorization, "role %q has been dropped", who.Name)
	}
	return user, nil
}

// Authorize fails unless who may run the statement.
func (u Users) Authorize(who Identity, bound statement.Statement) error {
	user, err := u.Rights(who)
	switch {
	case err != nil:
		return err
	case user.Superuser, setsOwnPassword(bound, who.Name):
		return nil
	case user.ReadOnly && !onlyReads(bound):
		return sql.Errorf(sql.InsufficientPrivilege, "permission denied: user %q is read-only", who.Name)
	}
	switch bound.(type) {
	case *statement.ManageUsers:
		return sql.Errorf(sql.InsufficientPrivilege, "permission denied: only a superuser may manage users")
	case *statement.Backup:
		return sql.Errorf(sql.InsufficientPrivilege, "permission denied: only a superuser may take a backup").
			WithDetail("A backup holds the users' verifiers and the tables' passwords.")
	}
	return nil
}

// onlyReads lists what a read-only user may run. A new kind of statement is refused until it is added here.
func onlyReads(bound statement.Statement) bool {
	switch bound.(type) {
	case *statement.Select, *statement.CopyTo, *statement.Explain, *statement.ExplainQuery, *statement.Flush,
		*statement.Subscribe, *statement.CopySubscription, *statement.Declare, *statement.Fetch, *statement.Close,
		*statement.ShowObjects, *statement.ShowCreate, *statement.ShowSetting, *statement.Set, *statement.Transaction, *statement.Deallocate,
		*binder.Prepare, *statement.Discard:
		return true
	}
	return false
}

func setsOwnPassword(bound statement.Statement, name string) bool {
	st, ok := bound.(*statement.ManageUsers)
	return ok && st.Verb == statement.AlterUser && (st.Names[0].Text == name || st.Names[0].Text == "") &&
		st.Superuser == nil && st.ReadOnly == nil && st.Login == nil
}
