package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// A roster is all users, by name.
type roster map[string]catalog.User

// An Outcome is what Manage did.
type Outcome struct {
	Seq     table.Seq
	Notices []*sql.Error
}

// Manage runs a statement that Authorize has allowed to who.
func (u Users) Manage(ctx context.Context, who Identity, st *statement.ManageUsers) (outcome Outcome, err error) {
	var verifier string
	if st.Password != nil && *st.Password != "" {
		made, err := verifierOf(*st.Password)
		if err != nil {
			return outcome, err
		}
		verifier = made.text()
	}
	outcome.Seq, err = u.Cluster.EditUsers(ctx, func(byName map[string]catalog.User) (err error) {
		users := roster(byName)
		wasGuarded := users.any(hasPassword)
		if st.Verb == statement.DropUser {
			outcome.Notices, err = users.drop(who, st)
		} else {
			err = users.put(who, st, verifier)
		}
		switch administered := users.any(isAdministrator); {
		case err != nil:
			return err
		case wasGuarded && !administered:
			return sql.Errorf(sql.ObjectNotInPrerequisiteState, "there must remain a superuser who can log in with a password")
		case !administered && users.any(hasPassword):
			return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the first user with a password must be a superuser who can log in").
				WithDetail("From the first password on, every client needs one.").
				WithHint("Begin with CREATE USER name SUPERUSER PASSWORD '…'.")
		case administered && !wasGuarded:
			outcome.Notices = append(outcome.Notices, sql.Errorf(sql.SuccessfulCompletion, "every new connection now needs a password"))
		}
		return nil
	})
	return outcome, err
}

// Appoint makes sure that there is a superuser of this name, and with this password.
func (u Users) Appoint(ctx context.Context, name, password string) error {
	if reserved(name) {
		return sql.Errorf(sql.ReservedName, "role name %q is reserved", name)
	}
	verifier, err := verifierOf(password)
	if err != nil {
		return err
	}
	_, err = u.Cluster.EditUsers(ctx, func(users map[string]catalog.User) error {
		user := catalog.User{Name: name, ID: cmp.Or(users[name].ID, rand.Text()), Superuser: true, Verifier: verifier.text()}
		// A new salt at each start would tell an observer that the name is real.
		if old, err := parseVerifier(users[name].Verifier); err == nil && old.Matches(password) {
			user.Verifier = old.text()
		}
		users[name] = user
		return nil
	})
	return err
}

func (r roster) put(who Identity, st *statement.ManageUsers, verifier string) error {
	name, pos := cmp.Or(st.Names[0].Text, who.Name), st.Names[0].Pos
	user, exists := r[name]
	switch creates := st.Verb == statement.CreateUser; {
	case creates && exists:
		return sql.Errorf(sql.DuplicateObject, "role %q already exists", name).At(pos)
	case exists:
	case reserved(name):
		return sql.Errorf(sql.ReservedName, "role name %q is reserved", name).At(pos)
	case creates:
		user = catalog.User{Name: name, ID: rand.Text()}
	case name == who.Name && who.id == "":
		// The name has been acting as a superuser, so \password on an open server makes it one.
		user = catalog.User{Name: name, ID: rand.Text(), Superuser: true}
	default:
		return noSuchUser(st.Names[0])
	}
	if st.Password != nil {
		user.Verifier = verifier
	}
	if st.Superuser != nil {
		user.Superuser = *st.Superuser
	}
	if st.ReadOnly != nil {
		user.ReadOnly = *st.ReadOnly
	}
	if st.Login != nil {
		user.NoLogin = !*st.Login
	}
	if user.Superuser && user.ReadOnly {
		return sql.Errorf(sql.InvalidParameterValue, "a superuser cannot be read-only").
			WithHint("Write NOSUPERUSER READ ONLY, or SUPERUSER READ WRITE.")
	}
	r[name] = user
	return nil
}

func (r roster) drop(who Identity, st *statement.ManageUsers) (notices []*sql.Error, _ error) {
	for _, name := range st.Names {
		switch _, exists := r[name.Text]; {
		case !exists && st.IfExists:
			notices = append(notices, sql.Errorf(sql.SuccessfulCompletion, "role %q does not exist, skipping", name.Text))
		case !exists:
			return nil, noSuchUser(name)
		case name.Text == who.Name:
			return nil, sql.Errorf(sql.ObjectInUse, "current user cannot be dropped").At(name.Pos)
		}
		delete(r, name.Text)
	}
	return notices, nil
}

func (r roster) any(holds func(*catalog.User) bool) bool {
	for _, user := range r {
		if holds(&user) {
			return true
		}
	}
	return false
}

func reserved(name string) bool {
	return name == "public" || name == "none" || strings.HasPrefix(name, "pg_")
}

func isAdministrator(user *catalog.User) bool { return user.Superuser && canLogIn(user) }

func noSuchUser(name statement.Name) error {
	return sql.Errorf(sql.UndefinedObject, "role %q does not exist", name.Text).At(name.Pos)
}
