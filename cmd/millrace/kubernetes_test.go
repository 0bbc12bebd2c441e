//go:build integration && unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// deployManifests applies docs/deploy/kubernetes.yaml and the Secrets that it needs.
func deployManifests(t *testing.T, k *kubeNamespace, services haServices) {
	for name, variables := range map[string][]string{
		"millrace-etcd":    {fmt.Sprintf("MILLRACE_ETCD=%s/%s", services.etcd, services.name), "MILLRACE_STORE=" + services.store()},
		"millrace-s3":      s3Environment(services.s3),
		"millrace-cluster": {haSecret},
		"millrace-login":   {"MILLRACE_PASSWORD=" + haPassword},
	} {
		data := map[string]string{}
		for _, variable := range variables {
			key, value, _ := strings.Cut(variable, "=")
			data[key] = value
		}
		secret, _ := json.Marshal(map[string]any{"metadata": map[string]string{"name": name}, "stringData": data})
		k.call(http.MethodPost, k.core("secrets"), string(secret), nil)
	}
	apply := exec.CommandContext(t.Context(), serviceAt(t, "MILLRACE_TEST_KUBECTL"), "apply", "--filename", "../../docs/deploy/kubernetes.yaml",
		"--server", k.url, "--token", k.token, "--certificate-authority", os.Getenv("MILLRACE_TEST_KUBERNETES_CA"),
		"--namespace", k.name, "--validate=strict", "--warnings-as-errors")
	apply.Env = []string{"HOME=" + t.TempDir()}
	if output, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// deployedJobManager returns a replica of the Deployment, with the rights of its service account.
func deployedJobManager(t *testing.T, k *kubeNamespace, name, rpc string) *node {
	var deployment struct{ Spec struct{ Template kubePod } }
	var account struct{ Status struct{ Token string } }
	var worker struct{ Data map[string]string }
	k.call(http.MethodGet, "/apis/apps/v1/namespaces/"+k.name+"/deployments/millrace-jobmanager", "", &deployment)
	k.call(http.MethodPost, k.core("serviceaccounts/millrace-jobmanager/token"), "{}", &account)
	k.call(http.MethodGet, k.core("configmaps/millrace-worker"), "", &worker)
	if t.Failed() {
		t.FailNow()
	}
	mount := func(content string) string {
		file := filepath.Join(t.TempDir(), "mounted")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	args, env := k.container(deployment.Spec.Template)
	n := newJobManagerNode(t, name, "--rpc", rpc, "--max-workers=3", "--worker-idle-timeout=100ms",
		"--kubernetes-url", k.url, "--kubernetes-namespace", k.name, "--kubernetes-ca-file", os.Getenv("MILLRACE_TEST_KUBERNETES_CA"),
		"--kubernetes-token-file", mount(account.Status.Token), "--kubernetes-pod-template", mount(worker.Data["pod.yaml"]))
	// Of two values for a flag, the later one counts.
	n.args, n.env = append(args, n.args[1:]...), env
	return n
}

func TestQueriesRunOnPodsThatComeAndGo(t *testing.T) {
	t.Parallel()
	c := &haCluster{t: t, haServices: newHAServices(t)}
	k := newKubeNamespace(t, c.name)
	deployManifests(t, k, c.haServices)
	rpcs := []string{fixedAddress(), fixedAddress()}
	for i, rpc := range rpcs {
		c.jobManagers = append(c.jobManagers, deployedJobManager(t, k, fmt.Sprint("jobmanager-", i), rpc))
		c.jobManagers[i].start()
	}
	client := newHAClient(t, haPatience, c.jobManagers...)
	awaitPods := func(count int) (names []string) {
		t.Helper()
		keepTrying(t, "counting pods", func() error {
			names = nil
			for _, pod := range k.pods() {
				names = append(names, pod.Metadata.Name)
			}
			if len(names) != count {
				return fmt.Errorf("got %q, want %d", names, count)
			}
			return nil
		})
		return names
	}
	const hosts = "SELECT DISTINCT task_manager FROM millrace.subtasks ORDER BY 1"
	add := func(want ...string) {
		t.Helper()
		client.insist(t, "INSERT INTO numbers SELECT n FROM generate_series(1, 100) AS s(n)")
		client.expect(t, "FLUSH; SELECT * FROM sums ORDER BY 1", want...)
	}

	// Three slots take two pods, and the query says why it waits while no node runs them.
	client.insist(t, "CREATE TABLE numbers (n INT)")
	client.insist(t, "CREATE STREAMING QUERY sums WITH (parallelism = 3) AS SELECT n % 2 AS odd, sum(n) FROM numbers GROUP BY n % 2")
	first := awaitPods(2)
	client.await(t, "SELECT state FROM millrace.queries WHERE error LIKE '%needs 3%pod millrace-worker-% is Pending%'", "CREATED")
	node, stop := startKubelet(k, strings.NewReplacer("millrace:6123", strings.Join(rpcs, ","), ":6122", "127.0.0.1:0"))
	defer stop()
	add("0 2550", "1 2500")
	client.expect(t, hosts, first...)

	// A pod that dies is replaced.
	node.node(first[0]).stop(syscall.SIGKILL)
	add("0 5100", "1 5000")
	second := awaitPods(2)
	if slices.Contains(second, first[0]) || !slices.Contains(second, first[1]) {
		t.Fatalf("after %s died, the pods went from %q to %q", first[0], first, second)
	}

	// The next leader adopts the pods.
	c.leader().stop(syscall.SIGTERM)
	add("0 7650", "1 7500")
	client.expect(t, hosts, second...)
	awaitPods(2)

	client.insist(t, "CREATE STREAMING QUERY wide WITH (parallelism = 8) AS SELECT n, count(*) FROM numbers GROUP BY n")
	client.await(t, "SELECT name FROM millrace.queries WHERE error LIKE '%limit of 3 workers%'", "wide")
	awaitPods(3)
	client.insist(t, "DROP STREAMING QUERY wide")
	if kept := awaitPods(2); !slices.Equal(kept, second) {
		t.Fatalf("the pods %q were kept, but %q were in use", kept, second)
	}
	client.insist(t, "DROP STREAMING QUERY sums")
	awaitPods(0)
	client.await(t, "SELECT count(*) FROM millrace.task_managers", "0")
}
