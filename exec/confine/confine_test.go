package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// newTree returns a policy whose root is named through a link, and lies beside the folders "outside" and "root2".
func newTree(t *testing.T) (_ Policy, top string) {
	top = t.TempDir()
	for _, file := range []string{"root/in/file", "root/data/file", "root/password", "root2/file", "outside/file"} {
		path := filepath.Join(top, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"alias": "root", "root/near": "in", "root/absolute": top + "/root/in", "root/round": "../root/in", "root/loop": "loop",
		"root/up": "..", "root/out": top + "/outside", "root/chain": "out", "root/dangling": "../outside/new", "root/own": "data",
	} {
		if err := os.Symlink(target, filepath.Join(top, link)); err != nil {
			t.Fatal(err)
		}
	}
	return Policy{Confined: true, Root: top + "/alias", Withheld: []string{top + "/root/data", top + "/root/password", top + "/root/later"}}, top
}

func TestLinksThatStayInsideAreFollowed(t *testing.T) {
	p, top := newTree(t)
	for _, name := range []string{"in/file", "near/file", "absolute/file", "round/file", "up/root/in/file", top + "/root/in/file", top + "/alias/in/file"} {
		if got, err := p.ReadFile(name); string(got) != "root/in/file" {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	if _, err := p.ReadFile("in/missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	if _, err := p.ReadFile("loop"); err == nil {
		t.Error("a loop of links was read")
	}
	if err := p.Mkdir(".", 0o700); !errors.Is(err, fs.ErrExist) {
		t.Errorf("making the root gives %v", err)
	}
	if err := errors.Join(p.MkdirAll("near/a/b", 0o700), p.Link("in/file", "near/b"), p.Rename("near/b", "in/c"), p.Remove("near")); err != nil {
		t.Fatal(err)
	}
	children, err := p.ReadDir("in")
	if !slices.EqualFunc(children, []string{"a", "c", "file"}, func(child fs.DirEntry, name string) bool { return child.Name() == name }) {
		t.Errorf("the folder holds %v, %v", children, err)
	}
}

func TestNothingElseIsReached(t *testing.T) {
	p, top := newTree(t)
	for _, name := range []string{
		"../outside/file", "../outside/missing", top + "/outside/file", top + "/root2/file", "in/../../outside/file",
		"up/outside/file", "out/file", "out/missing/deeper", "chain/file", "dangling/file", "data/file", "data/new", "own/file", "password", "later/file",
	} {
		for operation, err := range attempts(p, name) {
			if !Refused(err) {
				t.Errorf("%s of %s gives %v", operation, name, err)
			}
		}
	}
	for operation, err := range attempts(Policy{Confined: true}, top+"/root/in/file") {
		if !Refused(err) {
			t.Errorf("with no root, %s gives %v", operation, err)
		}
	}
	if children, err := os.ReadDir(top + "/outside"); len(children) != 1 {
		t.Errorf("outside there is now %v, %v", children, err)
	}
}

func attempts(p Policy, name string) map[string]error {
	second := func(_ any, err error) error { return err }
	return map[string]error{
		"Open": second(p.Open(name)), "CreateNew": second(p.CreateNew(name, 0o600)), "ReadFile": second(p.ReadFile(name)),
		"Stat": second(p.Stat(name)), "ReadDir": second(p.ReadDir(name)), "Resolve": second(p.Resolve(name)),
		"Mkdir": p.Mkdir(name, 0o700), "MkdirAll": p.MkdirAll(name, 0o700), "Remove": p.Remove(name),
		"Rename from": p.Rename(name, "new"), "Rename to": p.Rename("in/file", name),
		"Link from": p.Link(name, "new"), "Link to": p.Link("in/file", name),
	}
}

func TestOnlyAllowedVariablesAreRead(t *testing.T) {
	p := Policy{Confined: true, Variables: []string{"ONE", "SHOP_*", "M*", "MILLRACE_NAMED"}}
	for variable, allowed := range map[string]bool{
		"ONE": true, "ONE_MORE": false, "SHOP_KEY": true, "SHOP": false, "MINE": true, "MILLRACE_PASSWORD": false, "MILLRACE_NAMED": true,
	} {
		t.Setenv(variable, "value")
		if value, _, err := p.LookupEnv(variable); (value == "value") != allowed || Refused(err) == allowed {
			t.Errorf("%s gives %q, %v", variable, value, err)
		}
	}
}
