//go:build integration && unix

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A kubeNamespace calls the API server as its administrator.
type kubeNamespace struct {
	t                testing.TB
	url, name, token string
	client           *http.Client
}

func newKubeNamespace(t testing.TB, name string) *kubeNamespace {
	url := serviceAt(t, "MILLRACE_TEST_KUBERNETES")
	read := func(variable string) []byte {
		content, err := os.ReadFile(serviceAt(t, variable))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(read("MILLRACE_TEST_KUBERNETES_CA"))
	k := &kubeNamespace{
		t: t, url: url, name: name, token: strings.TrimSpace(string(read("MILLRACE_TEST_KUBERNETES_TOKEN"))),
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}},
	}
	// The label has the API server refuse a pod that asks for more than the strictest standard allows.
	k.call(http.MethodPost, "/api/v1/namespaces",
		fmt.Sprintf(`{"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, name), nil)
	return k
}

func (k *kubeNamespace) core(path string) string { return "/api/v1/namespaces/" + k.name + "/" + path }

// call reports a failure to the test, and may be used from any goroutine.
func (k *kubeNamespace) call(method, path, body string, reply any) {
	if err := k.try(method, path, body, reply); err != nil {
		k.t.Errorf("%s %s: %v", method, path, err)
	}
}

func (k *kubeNamespace) try(method, path, body string, reply any) error {
	request, err := http.NewRequest(method, k.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+k.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := k.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(answer))
	case err != nil || reply == nil:
		return err
	}
	return json.Unmarshal(answer, reply)
}

type kubePod struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Spec     struct {
		Containers []struct {
			Args []string
			Env  []struct {
				Name, Value string
				ValueFrom   struct{ FieldRef struct{ FieldPath string } }
			}
			EnvFrom []struct{ SecretRef struct{ Name string } }
		}
	}
	Status struct{ Phase string }
}

func (k *kubeNamespace) pods() []kubePod {
	var list struct{ Items []kubePod }
	k.call(http.MethodGet, k.core("pods"), "", &list)
	return list.Items
}

// container returns the arguments and the environment of a pod's first container.
func (k *kubeNamespace) container(pod kubePod) (args, env []string) {
	container := pod.Spec.Containers[0]
	for _, source := range container.EnvFrom {
		var secret struct{ Data map[string][]byte }
		k.call(http.MethodGet, k.core("secrets/"+source.SecretRef.Name), "", &secret)
		for name, value := range secret.Data {
			env = append(env, name+"="+string(value))
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom.FieldRef.FieldPath == "status.podIP" {
			variable.Value = "127.0.0.1"
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return container.Args, env
}

// A kubelet stands in for the scheduler and one node. It runs each pod's first container as a process,
// with this program for its image and loopback for its network.
type kubelet struct {
	*kubeNamespace
	// network turns the addresses in a pod's environment into local ones.
	network *strings.Replacer

	mu    sync.Mutex
	nodes map[string]*node
}

func startKubelet(namespace *kubeNamespace, network *strings.Replacer) (k *kubelet, stop func()) {
	k = &kubelet{kubeNamespace: namespace, network: network, nodes: map[string]*node{}}
	ctx, cancel := context.WithCancel(k.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, pod := range k.pods() {
				k.tend(pod)
			}
		}
	})
	return k, func() { cancel(); running.Wait() }
}

func (k *kubelet) node(pod string) *node {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.nodes[pod]
}

func (k *kubelet) tend(pod kubePod) {
	name := pod.Metadata.Name
	path := k.core("pods/" + name)
	switch n := k.node(name); {
	case pod.Metadata.DeletionTimestamp != "":
		if n != nil {
			n.stop(syscall.SIGTERM)
		}
		_ = k.try(http.MethodDelete, path+"?gracePeriodSeconds=0", "", nil) // One that had ended may be gone already.
	case n == nil:
		k.call(http.MethodPost, path+"/binding", fmt.Sprintf(`{"metadata": {"name": %q}, "target": {"name": "local"}}`, name), nil)
		k.run(pod)
		k.call(http.MethodPatch, path+"/status", `{"status": {"phase": "Running"}}`, nil)
	case !n.running() && pod.Status.Phase == "Running":
		k.call(http.MethodPatch, path+"/status", `{"status": {"phase": "Failed"}}`, nil)
	}
}

func (k *kubelet) run(pod kubePod) {
	args, env := k.container(pod)
	n := newNode(k.t, pod.Metadata.Name, args...)
	for _, variable := range env {
		n.env = append(n.env, k.network.Replace(variable))
	}
	n.start()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.nodes[n.name] = n
}
