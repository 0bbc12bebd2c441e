package meta

import (
	"cmp"
	"crypto/tls"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// defaultLease lets a standby take over within ten seconds, and outlasts an election among etcd's own members.
	defaultLease = 6 * time.Second
	// shortestLease is the least that etcd grants with its default timing.
	shortestLease = 2 * time.Second
)

// A name has no slash, so that no cluster's keys lie among another's.
var clusterName = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// An etcdAddress is what the URLs of the members say together.
type etcdAddress struct {
	endpoints               []string
	cluster, user, password string
	tls                     *tls.Config
	lease                   time.Duration
	compact                 bool
}

// invalidAddress never repeats the URL, which may hold a password.
func invalidAddress(format string, args ...any) error {
	return sql.Errorf(sql.InvalidParameterValue, "--etcd: "+format, args...).
		WithHint("Write http[s]://[USER:PASSWORD@]HOST:PORT[/CLUSTER][?ca=FILE&cert=FILE&key=FILE&lease=6s&compact=false].")
}

// parseEtcdAddress reads one URL for each member. A setting may stand in any of them.
func parseEtcdAddress(urls []string) (address etcdAddress, err error) {
	all := map[string]string{}
	for _, text := range urls {
		endpoint, settings, err := parseMember(text)
		if err != nil {
			return address, err
		}
		address.endpoints = append(address.endpoints, endpoint)
		for name, value := range settings {
			if all[name] = cmp.Or(all[name], value); value != "" && all[name] != value {
				return address, invalidAddress("the URLs disagree about the %s", name)
			}
		}
	}
	address.cluster, address.user, address.password = cmp.Or(all["cluster"], "default"), all["user"], all["password"]
	if !clusterName.MatchString(address.cluster) {
		return address, invalidAddress("a cluster's name may hold only letters, digits, dots, dashes and underscores")
	}
	if (address.user == "") != (address.password == "") {
		return address, invalidAddress("a user and a password must be given together")
	}
	address.lease, err = time.ParseDuration(cmp.Or(all["lease"], defaultLease.String()))
	if err != nil || address.lease < shortestLease || address.lease%time.Second != 0 {
		return address, invalidAddress("lease must be whole seconds, and at least %v", shortestLease)
	}
	if address.compact, err = strconv.ParseBool(cmp.Or(all["compact"], "true")); err != nil {
		return address, invalidAddress("compact must be true or false")
	}
	files := transport.TLSInfo{TrustedCAFile: all["ca"], CertFile: all["cert"], KeyFile: all["key"]}
	if all["scheme"] == "https" {
		if address.tls, err = files.ClientConfig(); err != nil {
			return address, invalidAddress("%v", err)
		}
	} else if !files.Empty() || files.TrustedCAFile != "" {
		return address, invalidAddress("ca, cert and key need https")
	}
	return address, nil
}

func parseMember(text string) (endpoint string, settings map[string]string, _ error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	member, err := url.Parse(text)
	if err != nil || member.Scheme != "http" && member.Scheme != "https" || member.Hostname() == "" || member.Port() == "" {
		return "", nil, invalidAddress("each member needs an http or https URL with a host and a port")
	}
	query, err := url.ParseQuery(member.RawQuery)
	if err != nil {
		return "", nil, invalidAddress("the settings are malformed")
	}
	password, _ := member.User.Password()
	settings = map[string]string{
		"scheme": member.Scheme, "cluster": strings.Trim(member.Path, "/"), "user": member.User.Username(), "password": password,
	}
	for name := range query {
		switch name {
		case "ca", "cert", "key", "lease", "compact":
			settings[name] = query.Get(name)
		default:
			return "", nil, invalidAddress("unknown setting %q", name)
		}
	}
	return member.Scheme + "://" + member.Host, settings, nil
}
