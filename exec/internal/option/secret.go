package option

import (
	"strings"

	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Secret is a password, or where to find one. It is looked up at each use, so it can be changed while a query runs.
type Secret struct{ key, text, file, variable string }

// Secret reads an option that is given as key, as key_file or as key_env. catalog.IsSecret must know key.
func (o *Set) Secret(key string) Secret {
	s := Secret{key: key, text: o.Text(key, ""), file: o.Text(key+"_file", ""), variable: o.Text(key+"_env", "")}
	o.Spelled(key, key+"_file", key+"_env")
	if s.text == catalog.Hidden {
		o.Invalid(key, "That is how a secret is shown. Put the secret back, or use %s_file.", key)
	}
	return s
}

// Given reports whether the option is there in any form.
func (s Secret) Given() bool { return s.text+s.file+s.variable != "" }

// String keeps the secret out of messages and logs.
func (Secret) String() string { return catalog.Hidden }

// Reveal returns the secret, or "" if none is given.
func (s Secret) Reveal() (string, error) {
	switch {
	case s.file != "":
		content, err := ReadFile(s.key+"_file", s.file)
		if err != nil {
			return "", err
		}
		return strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n"), nil
	case s.variable != "":
		value, set, err := confine.Current().LookupEnv(s.variable)
		if err == nil && !set {
			return "", sql.Errorf(sql.UndefinedObject, `option "%s_env" names the variable %s, which is not set`, s.key, s.variable).
				WithHint("Set it in the environment of every millrace process.")
		}
		return value, err
	default:
		return s.text, nil
	}
}

// ReadFile reads the file that an option names.
func ReadFile(key, path string) ([]byte, error) {
	content, err := confine.Current().ReadFile(path)
	if err != nil && !confine.Refused(err) {
		err = sql.Errorf(sql.UndefinedFile, `could not read option "%s": %v`, key, err)
	}
	return content, err
}
