package connector

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/catalog"
)

var (
	// loginKey matches, in every spelling, the options that say how to talk to a system and not which rows it has.
	loginKey   = regexp.MustCompile(`password|user|sasl|ssl|tls|security\.protocol|basic-auth|transaction.timeout`)
	s3LoginKey = regexp.MustCompile(`^(role|access_key|secret_key.*)$`)
	// addressKey matches those that say which system that is.
	addressKey = regexp.MustCompile(`^(brokers|host|hostname|port|database|database-name|dbname|registry)$|servers$|url$`)
)

// WithLoginOf returns a query's copy of a table with the users, passwords, TLS settings and transaction timeout that
// the table has now. It returns nil if the copy has them, or if the table now names another system, to which they belong.
func WithLoginOf(kept, now *catalog.Table) *catalog.Table {
	if !slices.Contains([]string{"kafka", "upsert-kafka", "postgres", postgresCDC}, connectorName(kept)) {
		return nil
	}
	renewed := *kept
	renewed.Options = maps.Clone(kept.Options)
	for key, value := range now.Options {
		switch {
		case value == kept.Options[key]:
		case key == "connector" || addressKey.MatchString(key):
			return nil
		case loginKey.MatchString(key):
			renewed.Options[key] = value
		}
	}
	if maps.Equal(renewed.Options, kept.Options) {
		return nil
	}
	return &renewed
}

// withoutLogin keeps the user of a PostgreSQL URL that has no path, since the database may then be named after it.
func withoutLogin(address string) string {
	u, err := url.Parse(strings.TrimPrefix(address, "jdbc:"))
	if err != nil {
		return address
	}
	query := u.Query()
	if strings.Trim(u.Path, "/") == "" {
		u.User = url.User(cmp.Or(query.Get("user"), u.User.Username()))
	} else {
		u.User = nil
	}
	maps.DeleteFunc(query, func(key string, _ []string) bool { return loginKey.MatchString(key) })
	u.RawQuery = query.Encode()
	return u.String()
}
