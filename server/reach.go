package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/confine"
)

// A Reach is what SQL may use of the machine. It binds the whole process. With no FileRoot, that is everything
// if all ports are on loopback, and otherwise no file at all.
type Reach struct {
	// FileRoot is the one folder whose files SQL may name.
	FileRoot string
	// Variables are those that options may name, where SQL is confined. A * at the end of one stands for any ending.
	Variables []string
}

// policy takes the files that are the process's own.
func (r Reach) policy(beyondLoopback bool, own ...string) (confine.Policy, error) {
	policy := confine.Policy{Confined: beyondLoopback || r.FileRoot != "", Variables: r.Variables, Withheld: own}
	if r.FileRoot == "" {
		return policy, nil
	}
	_, err := os.ReadDir(r.FileRoot)
	if err != nil {
		return policy, fmt.Errorf("--file-root must name a folder that can be read: %w", err)
	}
	policy.Root, err = filepath.Abs(r.FileRoot)
	return policy, err
}

func (c Config) policy(beyondLoopback bool) (confine.Policy, error) {
	k := c.Provider.Kubernetes
	own := []string{c.DataDir, c.Superuser.Password.File, c.TLS.Key, c.Membership.Secret.File, c.Membership.Key, k.TokenFile, k.PodTemplate}
	if folder := strings.TrimPrefix(c.Store, "file://"); !strings.Contains(folder, "://") {
		own = append(own, folder)
	}
	policy, err := c.Reach.policy(beyondLoopback, own...)
	if err == nil {
		policy.Savepoints, err = cluster.Options{DataDir: c.DataDir, Store: c.Store}.Savepoints()
	}
	return policy, err
}

// confine leaves the process as it is if there is nothing to keep from SQL.
func (c Config) confine(open ports) error {
	policy, err := c.policy(beyondLoopback(open.sql) || beyondLoopback(open.http) || beyondLoopback(open.rpc))
	if err != nil || !policy.Confined {
		return err
	}
	return confine.Impose(policy)
}
