package postgres

import (
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

// fileSettings are those whose files the driver opens. Left alone, they mean files in the server's home folder.
var fileSettings = []string{"passfile", "sslcert", "sslkey", "sslrootcert"}

// confineURL keeps the driver from the files and the password of the server's own account.
// The last value of a setting counts, so what is appended here holds however the rest is spelled.
func confineURL(policy confine.Policy, address string) (string, error) {
	if !policy.Confined {
		return address, nil
	}
	base, query, _ := strings.Cut(address, "?")
	if strings.LastIndexByte(base, '[') > strings.LastIndexByte(base, ']') {
		return "", invalidURL() // The driver would take the settings for a part of the host.
	}
	given, _ := url.ParseQuery(strings.NewReplacer("+", "%2B", ";", "%3B").Replace(query)) // The driver reports what is malformed.
	if given.Has("service") {
		return "", sql.Errorf(sql.InsufficientPrivilege, `permission denied for the setting "service" in option "url"`).
			WithHint("A service file could name files outside --file-root. Give the settings in the URL.")
	}
	forced := url.Values{"servicefile": {""}}
	for _, setting := range fileSettings {
		var path string
		var err error
		if values := given[setting]; len(values) > 0 {
			path = values[len(values)-1]
		}
		if path != "" && (setting != "sslrootcert" || path != "system") {
			if path, err = policy.Resolve(path); err != nil {
				return "", err
			}
		}
		forced.Set(setting, path)
	}
	if !given.Has("password") && !hasPassword(base) && !policy.Allows("PGPASSWORD") {
		forced.Set("password", "")
	}
	if query = strings.TrimSuffix(query, "&"); query != "" {
		query += "&"
	}
	return base + "?" + query + strings.ReplaceAll(forced.Encode(), "+", "%20"), nil
}

func hasPassword(base string) bool {
	_, rest, _ := strings.Cut(base, "://")
	user, _, hasUser := strings.Cut(rest, "@")
	_, password, _ := strings.Cut(user, ":")
	return hasUser && password != ""
}

// confineSockets treats a Unix socket as a file. PostgreSQL would take the server's account for the user.
func confineSockets(policy confine.Policy, config *pgx.ConnConfig) error {
	hosts := []string{config.Host}
	for _, fallback := range config.Fallbacks {
		hosts = append(hosts, fallback.Host)
	}
	for _, host := range hosts {
		if strings.ContainsAny(host, `/\`) {
			if _, err := policy.Resolve(host); err != nil {
				return err
			}
		}
	}
	return nil
}
