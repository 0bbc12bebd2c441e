package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/cluster/internal/provider"
	"github.com/millrace-sql/millrace/cluster/internal/provider/kubernetes"
	"github.com/millrace-sql/millrace/sql"
)

// ProviderOptions say where workers come from. With the zero value, someone else starts them.
type ProviderOptions struct {
	// Name is "standalone", which is the default, or "kubernetes".
	Name string
	// WorkerSlots is the slots of each worker that the provider starts. The default is 1.
	WorkerSlots int
	// MaxWorkers bounds the workers that the provider keeps. The default is 16.
	MaxWorkers int
	// IdleTimeout is how long a worker may go unused before the provider stops it. The default is a minute.
	IdleTimeout time.Duration
	Kubernetes  KubernetesOptions
}

// KubernetesOptions say where the kubernetes provider creates pods, and which.
type KubernetesOptions struct {
	// PodTemplate is a file that holds a Pod, in YAML or JSON, whose first container runs a TaskManager.
	PodTemplate string
	// Cluster tells these workers from those of other clusters in the namespace. The default is "millrace".
	Cluster string
	// URL is the API server's. If it is empty, all four default to those of the pod that this process runs in.
	URL, TokenFile, CAFile, Namespace string
}

// open checks the options, and makes no request.
func (o ProviderOptions) open(logger *slog.Logger) (provider.Provider, error) {
	k := o.Kubernetes
	switch o.Name {
	case "", "standalone":
		if o != (ProviderOptions{Name: o.Name}) {
			return nil, errors.New("--max-workers and the --worker and --kubernetes flags need --provider kubernetes")
		}
		return provider.Standalone{}, nil
	case "kubernetes":
		return kubernetes.New(kubernetes.Config{
			URL: k.URL, TokenFile: k.TokenFile, CAFile: k.CAFile, Namespace: k.Namespace,
			Cluster: cmp.Or(k.Cluster, "millrace"), PodTemplate: k.PodTemplate, Logger: logger,
			WorkerSlots: cmp.Or(o.WorkerSlots, 1), MaxWorkers: cmp.Or(o.MaxWorkers, 16), IdleTimeout: cmp.Or(o.IdleTimeout, time.Minute),
		})
	default:
		return nil, fmt.Errorf("unknown provider %q: choose standalone or kubernetes", o.Name)
	}
}

// trouble adds to a job's lack of slots why the provider has not brought them.
func (c *Cluster) trouble(job dispatcher.Info) *sql.Error {
	trouble, reason := job.Trouble(), c.scaler.Reason()
	if job.Lack == nil || reason == "" {
		return trouble
	}
	return sql.Errorf(trouble.Code, "%s: %s", trouble.Message, reason)
}
