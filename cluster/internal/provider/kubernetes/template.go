package kubernetes

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// The labels of a worker's pod. The first is how a leader finds the pods that are its own.
const (
	clusterLabel = "millrace/worker-of"
	slotsLabel   = "millrace/slots"
)

// An object is part of a manifest. Most of it is passed on unread.
type object = map[string]any

// A template is a Pod whose first container is a TaskManager.
type template struct {
	pod, metadata, container object
	// env is what the template itself gives the container.
	env []any
}

// readTemplate reads a Pod in YAML or JSON, and makes it a worker of the cluster.
func readTemplate(config Config) (*template, error) {
	text, err := os.ReadFile(config.PodTemplate)
	t := &template{}
	if err == nil {
		err = yaml.Unmarshal(text, &t.pod)
	}
	if err == nil {
		err = t.prepare(config)
	}
	if err != nil {
		return nil, fmt.Errorf("pod template %s: %w", config.PodTemplate, err)
	}
	return t, nil
}

func (t *template) prepare(config Config) error {
	spec, _ := t.pod["spec"].(object)
	if containers, _ := spec["containers"].([]any); len(containers) > 0 {
		t.container, _ = containers[0].(object)
	}
	if t.pod["kind"] != "Pod" || t.container == nil {
		return errors.New("it must be a Pod with at least one container")
	}
	// A worker that dies is replaced, so that an id never stands for two processes.
	spec["restartPolicy"] = "Never"
	t.container["terminationMessagePolicy"] = "FallbackToLogsOnError"
	t.metadata = child(t.pod, "metadata")
	labels := child(t.metadata, "labels")
	labels[clusterLabel], labels[slotsLabel] = config.Cluster, strconv.Itoa(config.WorkerSlots)
	t.env, _ = t.container["env"].([]any)
	t.env = append(t.env, object{"name": "MILLRACE_SLOTS", "value": strconv.Itoa(config.WorkerSlots)})
	_, err := t.manifest("")
	return err
}

func child(parent object, name string) object {
	if _, present := parent[name].(object); !present {
		parent[name] = object{}
	}
	return parent[name].(object)
}

// manifest returns the Pod for one worker, which registers under the pod's name.
func (t *template) manifest(name string) ([]byte, error) {
	t.metadata["name"] = name
	t.container["env"] = append(slices.Clip(t.env), object{"name": "MILLRACE_ID", "value": name})
	return json.Marshal(t.pod)
}
