// Package auth says who may connect and what each user may do. While no user has a password, the server is open:
// any name connects. From the first password on, every client must prove one, and there is always a superuser who can.
// How a client proves it is left to packages pgwire and rest.
package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"

	"github.com/xdg-go/scram"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// DefaultUser is the name of a client that gives none.
const DefaultUser = "millrace"

// Users are those of one cluster. They are read afresh at each call, so a change holds at once in every session.
type Users struct{ Cluster *cluster.Cluster }

// An Identity is whom a session acts for.
type Identity struct {
	Name string
	// id is that of the user whose password was proven, or empty if none was asked for.
	id string
	// owner is set for a script that the server was started with, which no user's rights bind.
	owner bool
}

// Owner is the identity of whoever started the server.
func Owner() Identity { return Identity{Name: DefaultUser, owner: true} }

// A Challenge is what a client must meet to act as Identity.
type Challenge struct {
	Identity Identity
	// Verifier is nil if the server is open.
	Verifier *Verifier
}

// Failure is the one answer to a wrong password and to a wrong name.
func (c Challenge) Failure() *sql.Error {
	return sql.Errorf(sql.InvalidPassword, "password authentication failed for user %q", c.Identity.Name)
}

// Challenge gives a name that cannot log in a verifier too, which nothing matches, so that names cannot be probed.
func (u Users) Challenge(name string) (Challenge, error) {
	challenge := Challenge{Identity: Identity{Name: name}}
	users, err := u.all()
	if err != nil {
		return challenge, err
	}
	named := slices.IndexFunc(users, func(user *catalog.User) bool { return user.Name == name })
	switch guarded := slices.IndexFunc(users, hasPassword); {
	case guarded < 0 && named >= 0 && users[named].NoLogin:
		return challenge, sql.Errorf(sql.InvalidAuthorization, "role %q is not permitted to log in", name)
	case guarded < 0:
	case named < 0 || !canLogIn(users[named]):
		challenge.Verifier = decoy(name, users[guarded].Verifier)
	default:
		verifier, err := parseVerifier(users[named].Verifier)
		if err != nil {
			return challenge, err
		}
		challenge.Verifier, challenge.Identity.id = &verifier, users[named].ID
	}
	return challenge, nil
}

// decoy has the same salt at each try, as a real verifier does, and no client can compute that salt.
func decoy(name, secret string) *Verifier {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(name))
	return &Verifier{scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltBytes]), Iters: iterations},
		StoredKey:  make([]byte, sha256.Size), ServerKey: make([]byte, sha256.Size),
	}}
}

// Guarded reports whether clients need a password.
func (u Users) Guarded() (bool, error) {
	users, err := u.all()
	return slices.ContainsFunc(users, hasPassword), err
}

func (u Users) all() ([]*catalog.User, error) {
	view := u.Cluster.View()
	defer view.Release()
	return view.Users()
}

func hasPassword(user *catalog.User) bool { return user.Verifier != "" }

func canLogIn(user *catalog.User) bool { return hasPassword(user) && !user.NoLogin }
