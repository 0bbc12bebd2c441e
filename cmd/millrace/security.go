package main

import (
	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/server"
)

// addClientPortFlags adds what guards SQL and HTTP, and what bounds their clients.
func addClientPortFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.Superuser.User, "user", server.DefaultUser, "the `name` of the superuser who gets --password")
	addSecretFlags(flags, &config.Superuser.Password, "password", "the password of --user; with one, every client must log in")
	flags.StringVar(&config.TLS.Cert, "tls-cert", "", "a PEM `file` with the certificate for SQL and HTTP, which then need TLS")
	flags.StringVar(&config.TLS.Key, "tls-key", "", "a PEM `file` with the key of --tls-cert")
	flags.IntVar(&config.MaxConnections, "max-connections", server.DefaultMaxConnections, "the greatest `number` of SQL sessions")
	addReachFlags(flags, &config.Reach, "any file on loopback, and none beyond it")
}

// addMembershipFlags adds what guards the connections between processes.
func addMembershipFlags(flags *pflag.FlagSet, m *server.Membership) {
	addSecretFlags(flags, &m.Secret, "cluster-secret", "the secret that all JobManagers and TaskManagers share")
	flags.StringVar(&m.Cert, "rpc-cert", "", "a PEM `file` with this process's certificate, for mutual TLS in place of a cluster secret")
	flags.StringVar(&m.Key, "rpc-key", "", "a PEM `file` with the key of --rpc-cert")
	flags.StringVar(&m.CA, "rpc-ca", "", "a PEM `file` with the authority that signs this cluster's certificates, and no others")
}

// addReachFlags takes what holds if --file-root is left out.
func addReachFlags(flags *pflag.FlagSet, reach *server.Reach, otherwise string) {
	flags.StringVar(&reach.FileRoot, "file-root", "", "the one `folder` whose files SQL may read and write (default: "+otherwise+")")
	flags.StringSliceVar(&reach.Variables, "allow-env", nil,
		"the `variables` that table options may read with --file-root or beyond loopback, as in KAFKA_PASSWORD,AWS_*")
}

func addSecretFlags(flags *pflag.FlagSet, secret *server.Secret, name, what string) {
	flags.StringVar(&secret.File, name+"-file", "", "a `file` with "+what)
	flags.StringVar(&secret.Text, name, "", "the `text` in place of --"+name+"-file; set its variable, since ps shows flags")
}

func addInsecureFlag(flags *pflag.FlagSet, insecure *bool) {
	flags.BoolVar(insecure, "insecure", false, "allow addresses beyond loopback that no password or secret guards")
}
