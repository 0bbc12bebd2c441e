package catalog

// A User is a name under which clients connect. One that is neither Superuser nor ReadOnly may do all but manage
// users and take backups.
type User struct {
	Name string `json:"name"`
	// ID tells the user from an earlier one of the same name.
	ID        string `json:"id"`
	Superuser bool   `json:"superuser,omitempty"`
	ReadOnly  bool   `json:"read_only,omitempty"`
	NoLogin   bool   `json:"no_login,omitempty"`
	// Verifier checks a password, and is empty if there is none. It must never be shown.
	Verifier string `json:"verifier,omitempty"`
}
