package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// DefaultUser is the name in a Login that has none.
const DefaultUser = auth.DefaultUser

// A Secret is given as it is, or as the name of a file that holds it.
type Secret struct{ Text, File string }

// String keeps the secret out of messages and logs.
func (Secret) String() string { return catalog.Hidden }

// reveal returns "" only if none is given. Its errors name the flag.
func (s Secret) reveal(flag string) (string, error) {
	switch {
	case s.File == "":
		return s.Text, nil
	case s.Text != "":
		return "", fmt.Errorf("give either %s or %[1]s-file, not both; each may come from its variable", flag)
	}
	content, err := os.ReadFile(s.File)
	if err != nil {
		return "", fmt.Errorf("%s-file: %w", flag, err)
	}
	if text := strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n"); text != "" {
		return text, nil
	}
	return "", fmt.Errorf("%s-file: %s is empty", flag, s.File)
}

// A Login is a user of SQL and REST.
type Login struct {
	User     string
	Password Secret
}

// A KeyPair names the PEM files of a certificate and of its key.
type KeyPair struct{ Cert, Key string }

// load returns nil if neither is given. Its errors name the flags that start with prefix.
func (p KeyPair) load(prefix string) (*tls.Certificate, error) {
	switch {
	case p == KeyPair{}:
		return nil, nil
	case p.Cert == "" || p.Key == "":
		return nil, fmt.Errorf("%s-cert and %[1]s-key must be given together", prefix)
	}
	certificate, err := tls.LoadX509KeyPair(p.Cert, p.Key)
	if err != nil {
		return nil, fmt.Errorf("%s-cert and %[1]s-key: %w", prefix, err)
	}
	return &certificate, nil
}

// loadAuthorities returns nil if no file is given.
func loadAuthorities(flag, file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s: %s holds no certificate in PEM", flag, file)
	}
	return authorities, nil
}

// A Membership is what shows that a process belongs to a cluster: Secret, or else a KeyPair that CA signed.
type Membership struct {
	Secret Secret
	KeyPair
	CA string
}

func (m Membership) trust() (cluster.Trust, error) {
	secret, secretErr := m.Secret.reveal("--cluster-secret")
	own, ownErr := m.load("--rpc")
	authorities, caErr := loadAuthorities("--rpc-ca", m.CA)
	switch err := errors.Join(secretErr, ownErr, caErr); {
	case err != nil:
		return cluster.Trust{}, err
	case (own == nil) != (authorities == nil):
		return cluster.Trust{}, errors.New("--rpc-cert, --rpc-key and --rpc-ca must be given together")
	case own != nil && secret != "":
		return cluster.Trust{}, errors.New("give either a cluster secret or --rpc-cert, not both")
	case own != nil:
		return cluster.TrustAuthority(*own, authorities), nil
	case secret != "":
		return cluster.TrustSecret(secret)
	}
	return cluster.Trust{}, nil
}

// credentials are those that a Config names, read.
type credentials struct {
	// user and password are those of a superuser, if password is set.
	user, password string
	certificate    *tls.Certificate
	trust          cluster.Trust
}

func (c Config) credentials() (read credentials, _ error) {
	var errs [3]error
	read.password, errs[0] = c.Superuser.Password.reveal("--password")
	read.certificate, errs[1] = c.TLS.load("--tls")
	read.trust, errs[2] = c.Membership.trust()
	if read.user = c.Superuser.User; read.user == "" {
		read.user = DefaultUser
	}
	return read, errors.Join(errs[:]...)
}
