package statement

// A UserVerb says what a ManageUsers does.
type UserVerb string

// The verbs, spelled as in the command tag.
const (
	CreateUser UserVerb = "CREATE"
	AlterUser  UserVerb = "ALTER"
	DropUser   UserVerb = "DROP"
)

// ManageUsers is CREATE, ALTER or DROP of a USER or ROLE.
type ManageUsers struct {
	Verb UserVerb
	// Names has one name unless the verb is DropUser. An empty Text stands for CURRENT_USER.
	Names    []Name
	IfExists bool
	// Each of these is nil if the statement leaves it alone. An empty Password removes it.
	Password                   *string
	Superuser, ReadOnly, Login *bool
}

func (*ManageUsers) statement() {}
