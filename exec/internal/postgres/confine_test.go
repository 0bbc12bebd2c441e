package postgres

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-sql/millrace/exec/confine"
)

func TestAConfinedURLGetsNoneOfTheServersPasswords(t *testing.T) {
	home, root := t.TempDir(), t.TempDir()
	for path, password := range map[string]string{filepath.Join(home, ".pgpass"): "home", filepath.Join(root, "pass"): "inside"} {
		if err := os.WriteFile(path, []byte("*:*:*:*:"+password+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("PGPASSWORD", "variable")
	const base, refused = "postgres://ada@127.0.0.1/shop", "refused"
	policy := confine.Policy{Confined: true, Root: root}
	for url, want := range map[string]string{
		base: "", base + "?": "", base + "?sslrootcert=system&": "", "postgres://ada:@127.0.0.1": "",
		"postgres://ada:own@127.0.0.1": "own", base + "?password=own": "own", base + "?passfile=pass": "inside",
		base + "?passfile=" + home + "/.pgpass": refused, base + "?pass%66ile=../x": refused, base + "?sslrootcert=" + home: refused,
		base + "?sslcert=pass&sslkey=../x": refused, base + "?service=shop": refused, base + "?host=127.0.0.1," + home: refused,
	} {
		got := refused
		if config, err := (address{url: url}).config(policy); err == nil {
			got = config.Password
		} else if !confine.Refused(err) {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", url, got, want)
		}
	}
	if _, err := (address{url: "postgres://[a?b=],127.0.0.1/shop"}).config(policy); err == nil {
		t.Error("a host swallowed the settings")
	}
	policy.Variables = []string{"PG*"}
	if config, err := (address{url: base}).config(policy); err != nil || config.Password != "variable" {
		t.Errorf("the allowed variable is not used: %v", err)
	}
}
