package server

import (
	"path/filepath"
	"strings"
	"testing"
)

// Resolving is what decides, so nothing here listens.
func TestAPortBeyondLoopbackNeedsItsOwnCredentials(t *testing.T) {
	password, secret := Login{Password: Secret{Text: "p"}}, Membership{Secret: Secret{Text: strings.Repeat("s", 16)}}
	for _, c := range []struct {
		config  Config
		refused string
	}{
		{Config{}, "--listen --http --rpc"},
		{Config{Superuser: Login{User: "ada"}}, "--listen --http --rpc"},
		{Config{Superuser: password}, "--rpc"},
		{Config{Membership: secret}, "--listen --http"},
		{Config{Superuser: password, Membership: secret}, ""},
		{Config{Insecure: true}, ""},
	} {
		read, err := c.config.credentials()
		if err != nil {
			t.Fatal(err)
		}
		for address, loopback := range map[string]bool{
			"127.0.0.1:1": true, "127.0.0.2:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false,
		} {
			c.config.Listen, c.config.HTTP, c.config.RPC = address, address, address
			for _, p := range c.config.ports(read) {
				if _, err := p.resolve(); (err != nil) != (!loopback && strings.Contains(c.refused, p.flag)) {
					t.Errorf("%s %s, where %q should be refused, gives %v", p.flag, address, c.refused, err)
				}
			}
		}
	}
}

func TestBeyondLoopbackFilesNeedARoot(t *testing.T) {
	for _, c := range []struct {
		root             string
		beyond, readable bool
	}{{"", false, true}, {"", true, false}, {".", true, true}, {"internal", false, false}} {
		policy, err := Config{DataDir: t.TempDir(), Insecure: true, Reach: Reach{FileRoot: c.root}}.policy(c.beyond)
		if err != nil {
			t.Fatal(err)
		}
		path, err := filepath.Abs("listen.go")
		if err == nil {
			_, err = policy.ReadFile(path)
		}
		if (err == nil) != c.readable {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
