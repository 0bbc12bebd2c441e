package pgcatalog

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/catalog"
)

// Objects have no owners of their own, so one role stands in as the owner of all.
const (
	owner    = "millrace"
	ownerOID = 10
)

type role struct {
	named
	superuser, readOnly, canLogin bool
}

// gatherRoles lists the users, the owner, and the session's name if an open server let it in without a user.
func (o *objects) gatherRoles() {
	users, err := o.View.Users()
	o.note(err)
	hashes := hasher{}
	for _, u := range slices.Concat(users, []*catalog.User{{Name: o.User, Superuser: true}, {Name: owner, NoLogin: true}}) {
		if _, listed := o.roleNamed(u.Name); !listed {
			oid := choose(u.Name == owner, ownerOID, hashes.oid(u.Name))
			o.roles = append(o.roles, role{named{oid, u.Name}, u.Superuser, u.ReadOnly, !u.NoLogin})
		}
	}
}

func (o *objects) role(matches func(role) bool) (role, bool) {
	if i := slices.IndexFunc(o.roles, matches); i >= 0 {
		return o.roles[i], true
	}
	return role{}, false
}

func (o *objects) roleNamed(name string) (role, bool) {
	return o.role(func(r role) bool { return r.name == name })
}

func (o *objects) roleWithOID(oid uint32) (role, bool) {
	return o.role(func(r role) bool { return r.oid == oid })
}

// maskedPassword is what PostgreSQL shows for every role, whether or not it has a password.
const maskedPassword = "********"

func (r role) settings() []string {
	return choose(r.readOnly, []string{"default_transaction_read_only=on"}, nil)
}

func listRoles(o *objects, add func(row)) {
	for _, r := range o.roles {
		add(row{
			"oid": number(r.oid), "rolname": text(r.name), "rolsuper": truth(r.superuser), "rolcreaterole": truth(r.superuser),
			"rolcanlogin": truth(r.canLogin), "rolinherit": yes, "rolcreatedb": no, "rolreplication": no, "rolbypassrls": no,
			"rolconnlimit": number(-1), "rolpassword": text(maskedPassword), "rolconfig": texts(r.settings()),
		})
	}
}

func listUsers(o *objects, add func(row)) {
	for _, r := range o.roles {
		if r.canLogin {
			add(row{
				"usesysid": number(r.oid), "usename": text(r.name), "usesuper": truth(r.superuser), "usecreatedb": no, "userepl": no,
				"usebypassrls": no, "passwd": text(maskedPassword), "useconfig": texts(r.settings()),
			})
		}
	}
}
