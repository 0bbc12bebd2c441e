package catalog

import (
	"regexp"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "[hidden]"

var (
	secretKey = regexp.MustCompile(`password|secret|jaas|token|user.info|keystore\.key`)
	// A connection string has its password after the user of a URL, or as a setting.
	urlPassword     = regexp.MustCompile(`(?s)(://[^:/]*:).*@`)
	settingPassword = regexp.MustCompile(`(?is)(password\s*=\s*)('(\\.|[^'])*'|(\\.|\S)*)`)
)

// IsSecret reports whether an option's whole value is a secret. One that names a file or a variable is not.
func IsSecret(key string) bool {
	return secretKey.MatchString(key) && !strings.HasSuffix(key, "_file") && !strings.HasSuffix(key, "_env")
}

// Redact returns an option's value as it may be shown.
func Redact(key, value string) string {
	if IsSecret(key) {
		return Hidden
	}
	return urlPassword.ReplaceAllString(settingPassword.ReplaceAllString(value, "${1}"+Hidden), "${1}"+Hidden+"@")
}

// Redacted returns a copy of t that may be shown. Its Definition never held a secret.
func (t *Table) Redacted() *Table {
	shown := *t
	if t.Options != nil {
		shown.Options = make(map[string]string, len(t.Options))
	}
	for key, value := range t.Options {
		shown.Options[key] = Redact(key, value)
	}
	return &shown
}
