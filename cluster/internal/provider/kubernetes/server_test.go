//go:build integration

package kubernetes

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/provider"
)

func TestRefusalsOfARealAPIServerAreShown(t *testing.T) {
	url := os.Getenv("MILLRACE_TEST_KUBERNETES")
	if url == "" {
		t.Skip("MILLRACE_TEST_KUBERNETES is not set: run .ci/services/kubernetes")
	}
	for want, change := range map[string]func(*Config){
		`cannot list resource "pods"`:   func(c *Config) { c.TokenFile = "" },
		"unknown authority":             func(c *Config) { c.CAFile = "" },
		`namespaces "absent" not found`: func(c *Config) { c.Namespace = "absent" },
		`unknown field "spek"`:          func(c *Config) { c.PodTemplate = testConfig(t, url, workerPod+"\nspek: 1").PodTemplate },
	} {
		config := testConfig(t, url, workerPod)
		config.TokenFile, config.CAFile = os.Getenv("MILLRACE_TEST_KUBERNETES_TOKEN"), os.Getenv("MILLRACE_TEST_KUBERNETES_CA")
		change(&config)
		p, err := New(config)
		if err == nil {
			err = p.Reconcile(t.Context(), provider.Demand{Now: time.Now(), Lacking: 1})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
