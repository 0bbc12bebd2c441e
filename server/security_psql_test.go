//go:build integration && unix

package server_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/clienttest"
)

func TestPsqlOverTLSAndSCRAM(t *testing.T) {
	t.Parallel()
	pair := selfSigned(t)
	running := startServer(t, server.Config{Superuser: rootLogin, TLS: pair})
	for name, program := range clienttest.Psqls(t) {
		settings := "sslmode=verify-full&channel_binding=require&sslrootcert=" + pair.Cert
		if name == "psql18" {
			settings += "&sslnegotiation=direct&max_protocol_version=3.2"
		}
		try := func(login, settings, statement, want string) {
			t.Helper()
			url := "postgres://" + login + "@" + running.Addr() + "/shop?" + settings
			output, _ := clienttest.Psql(t, program, url, "--no-password", "--command", statement).CombinedOutput()
			if !strings.Contains(string(output), want) {
				t.Errorf("%s as %s printed %q, want %q", name, login, output, want)
			}
		}
		// The server and libpq must agree that U+2168 is IX.
		try("root:hunter2", settings, "CREATE USER "+name+" READ ONLY PASSWORD '\u2168'", "CREATE ROLE")
		try(name+":IX", settings, "SELECT 'I am ' || current_user", "I am "+name)
		try(name+":%E2%85%A8", settings, "CREATE TABLE t (n int)", "is read-only")
		try(name+":wrong", settings, "SELECT 1", "password authentication failed")
		try(name+":IX", "sslmode=disable", "SELECT 1", "only connections with TLS")

		// With no terminal, psql reads the new password from its input.
		change := clienttest.Psql(t, program, "postgres://"+name+":IX@"+running.Addr()+"/shop?"+settings, "--command", `\password`)
		change.Stdin, change.SysProcAttr = strings.NewReader("new\nnew\n"), &syscall.SysProcAttr{Setsid: true}
		clienttest.Output(t, change)
		try(name+":new", settings, "SELECT 'I am ' || current_user", "I am "+name)
	}
}
