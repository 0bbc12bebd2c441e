// Package clienttest runs PostgreSQL's real clients for tests. They are those that .ci/services/clients installs.
//
// Each function takes the postgres:// URL of a server, and returns a command that has not been started.
// A program finds the URL in its first argument.
package clienttest

import (
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Psqls returns the path of each release of psql, by a name that suits a subtest.
func Psqls(t testing.TB) map[string]string {
	return map[string]string{"psql15": "/usr/lib/postgresql/15/bin/psql", "psql18": variable(t, "MILLRACE_TEST_PSQL18")}
}

// Psql runs one of Psqls, without the user's start-up file. Unless args say otherwise it reads the command's Stdin.
func Psql(t testing.TB, program, server string, args ...string) *exec.Cmd {
	return command(t, program, slices.Concat([]string{"--no-psqlrc", "--dbname", server}, args)...)
}

// Python runs a script that may import psycopg, sqlalchemy and pandas.
func Python(t testing.TB, script, server string, args ...string) *exec.Cmd {
	return command(t, variable(t, "MILLRACE_TEST_PYTHON"), slices.Concat([]string{"-B", script, server}, args)...)
}

// Node runs a CommonJS script that may require pg.
func Node(t testing.TB, script, server string, args ...string) *exec.Cmd {
	cmd := command(t, "node", slices.Concat([]string{script, server}, args)...)
	cmd.Env = append(cmd.Env, "NODE_PATH="+variable(t, "MILLRACE_TEST_NODE_PATH"))
	return cmd
}

// Browser runs a CommonJS script that may require playwright-core, which .ci/services/browser installs.
// Its server is an http:// URL, and the variable CHROMIUM names the browser.
func Browser(t testing.TB, script, server string, args ...string) *exec.Cmd {
	cmd := command(t, "node", slices.Concat([]string{script, server}, args)...)
	cmd.Env = append(cmd.Env, "NODE_PATH="+variable(t, "MILLRACE_TEST_PLAYWRIGHT"), "CHROMIUM="+variable(t, "MILLRACE_TEST_CHROMIUM"))
	return cmd
}

// Java runs a source file with pgJDBC on its class path. The URL reaches it in JDBC's form.
func Java(t testing.TB, source, server string, args ...string) *exec.Cmd {
	quickStart := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}
	program := []string{"-enableassertions", "-cp", variable(t, "MILLRACE_TEST_JDBC"), source, jdbcURL(t, server)}
	return command(t, "java", slices.Concat(quickStart, program, args)...)
}

// Output runs a command, and returns all that it printed. The test ends if the command fails.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// command keeps the PG variables of whoever runs the tests from changing a client's defaults.
func command(t testing.TB, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C.UTF-8")
	return cmd
}

func jdbcURL(t testing.TB, server string) string {
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	query := address.Query()
	query.Set("user", address.User.Username())
	if password, ok := address.User.Password(); ok {
		query.Set("password", password)
	}
	return "jdbc:postgresql://" + address.Host + address.Path + "?" + query.Encode()
}

func variable(t testing.TB, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf(`%s is not set: run eval "$(.ci/services/NAME start DIR)" for clients, or browser`, name)
	}
	return value
}
