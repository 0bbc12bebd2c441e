package kubernetes

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/provider"
)

const workerPod = "kind: Pod\napiVersion: v1\nspec: {containers: [{name: worker, image: millrace}]}"

func testConfig(t *testing.T, url, template string) Config {
	file := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(file, []byte(template), 0o600); err != nil {
		t.Fatal(err)
	}
	return Config{
		URL: url, Cluster: "c", PodTemplate: file, WorkerSlots: 2, MaxWorkers: 3, IdleTimeout: time.Hour, Logger: slog.New(slog.DiscardHandler),
	}
}

// A world is an API server that keeps pods in the order of their creation, and a cluster with a clock.
type world struct {
	t        *testing.T
	url      string
	provider *Provider
	demand   provider.Demand

	mutex   sync.Mutex
	pods    []object
	refusal string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, demand: provider.Demand{Now: time.Unix(0, 0), Retire: func(string) bool { return true }}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL
	w.restart()
	return w
}

func (w *world) restart() {
	var err error
	if w.provider, err = New(testConfig(w.t, w.url, workerPod)); err != nil {
		w.t.Fatal(err)
	}
}

func nameOf(pod object) string { return child(pod, "metadata")["name"].(string) }

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var pod object
	switch {
	case r.Method == http.MethodDelete:
		w.pods = slices.DeleteFunc(w.pods, func(pod object) bool { return nameOf(pod) == path.Base(r.URL.Path) })
	case r.Method == http.MethodPost && w.refusal != "":
		out.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&pod) == nil:
		pod["status"] = object{"phase": "Pending"}
		w.pods = append(w.pods, pod)
	}
	_ = json.NewEncoder(out).Encode(object{"items": w.pods, "message": w.refusal})
}

func (w *world) status(pod int, status string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.pods[pod]["status"] = json.RawMessage(status)
}

func (w *world) register(pod int, idle time.Duration) {
	w.status(pod, `{"phase": "Running"}`)
	w.demand.Workers = append(w.demand.Workers, provider.Worker{ID: nameOf(w.pods[pod]), Idle: idle})
}

// after lets time pass and reconciles. It expects so many pods, and a reason that holds the text, or none.
func (w *world) after(passed time.Duration, lacking, pods int, text string) {
	w.t.Helper()
	w.demand.Now, w.demand.Lacking = w.demand.Now.Add(passed), lacking
	err := w.provider.Reconcile(w.t.Context(), w.demand)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.pods) != pods || (err == nil) != (text == "") || !strings.Contains(fmt.Sprint(err), text) {
		w.t.Fatalf("got %d pods and %v, want %d and %q", len(w.pods), err, pods, text)
	}
}

func TestPodsOnTheirWayCountAlsoForTheNextLeader(t *testing.T) {
	w := newWorld(t)
	w.after(0, 0, 0, "")
	w.after(0, 3, 2, "")
	w.after(time.Second, 4, 2, "is Pending")
	w.status(0, `{"phase": "Running"}`)
	w.restart()
	w.after(time.Hour, 4, 2, "not registered")
	w.register(0, 0)
	w.after(time.Second, 2, 2, "is Pending")
	w.after(time.Second, 9, 3, "limit of 3 workers")
}

func TestIdleWorkersGoOnlyOnceRetiredAndNotWhileAJobWaits(t *testing.T) {
	w := newWorld(t)
	w.after(0, 6, 3, "")
	w.register(0, 0)
	w.register(1, time.Minute)
	w.register(2, time.Hour)
	w.demand.Workers = append(w.demand.Workers, provider.Worker{ID: "someone else's", Idle: time.Hour})
	w.after(time.Hour, 1, 3, "limit")
	var asked []string
	retires, idle := false, nameOf(w.pods[2])
	w.demand.Retire = func(id string) bool { asked = append(asked, id); return retires }
	w.after(0, 0, 3, "")
	retires = true
	w.after(0, 0, 2, "")
	if !slices.Equal(asked, []string{idle, idle}) || nameOf(w.pods[1]) == idle {
		t.Errorf("asked to retire %q, want %s twice", asked, idle)
	}
	w.demand.Workers[1].Leaving = true
	w.after(0, 0, 1, "")
}

func TestOrphansAndUnneededPodsGo(t *testing.T) {
	w := newWorld(t)
	w.provider.config.IdleTimeout = 2 * registerTimeout
	w.after(0, 4, 2, "")
	w.register(0, 0)
	w.after(0, 0, 2, "")
	w.demand.Workers = nil
	w.after(registerTimeout-1, 0, 2, "")
	w.after(1, 0, 1, "")
	w.after(registerTimeout, 0, 0, "")
}

func TestFailingPodsAreReplacedEverMoreSlowly(t *testing.T) {
	w := newWorld(t)
	w.after(0, 1, 1, "")
	for wait := firstBackoff; wait < 8*firstBackoff; wait *= 2 {
		const reason = "container worker exited with status 1 (Error: unknown flag)"
		w.status(0, `{"phase": "Failed", "containerStatuses": [
			{"name": "worker", "state": {"terminated": {"exitCode": 1, "reason": "Error", "message": "unknown\nflag\n"}}}]}`)
		w.after(0, 1, 0, reason)
		w.after(wait-1, 1, 0, reason)
		w.after(1, 1, 1, reason)
	}
	w.register(0, 0)
	w.after(0, 0, 1, "")
	// A worker that has worked is replaced at once.
	w.status(0, `{"phase": "Failed", "reason": "Evicted"}`)
	w.demand.Workers = nil
	w.after(0, 1, 1, "")
}

func TestWhyNoPodComes(t *testing.T) {
	w := newWorld(t)
	w.refusal = "exceeded quota"
	w.after(0, 1, 0, "could not create a pod: exceeded quota")
	w.refusal = ""
	w.after(firstBackoff, 1, 1, "exceeded quota")
	w.status(0, `{"phase": "Pending", "conditions": [
		{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Insufficient cpu"}]}`)
	w.after(0, 1, 1, "has no node (Unschedulable: Insufficient cpu)")
	w.status(0, `{"phase": "Pending", "containerStatuses": [{"name": "worker", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]}`)
	w.after(0, 1, 1, "container worker waits (ImagePullBackOff)")
	w.after(pendingTimeout, 1, 0, "ImagePullBackOff")
}

func TestBadConfigurationIsRefused(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	template := func(text string) func(*Config) { return func(c *Config) { *c = testConfig(t, c.URL, text) } }
	for want, change := range map[string]func(*Config){
		"needs --kubernetes-pod-template": func(c *Config) { c.PodTemplate = "" },
		"lowercase":                       func(c *Config) { c.Cluster = "a,b" },
		"must be positive":                func(c *Config) { c.MaxWorkers = -1 },
		"does not run in a pod":           func(c *Config) { c.URL = "" },
		"with no token":                   func(c *Config) { c.TokenFile = c.PodTemplate },
		"no PEM certificate":              func(c *Config) { c.CAFile = c.PodTemplate },
		"must be a Pod":                   template(""),
		"at least one container":          template("kind: Pod\nspec: {containers: [1]}"),
		"yaml:":                           template("kind: [Pod"),
	} {
		config := testConfig(t, "http://127.0.0.1:0", workerPod)
		change(&config)
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
