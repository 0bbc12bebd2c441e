package main

import (
	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cluster"
)

func addProviderFlags(flags *pflag.FlagSet, options *cluster.ProviderOptions) {
	flags.StringVar(&options.Name, "provider", "standalone", "the `source` of workers: standalone (you start them) or kubernetes")
	flags.IntVar(&options.WorkerSlots, "worker-slots", 0, "the `number` of slots of each worker that the provider starts (default 1)")
	flags.IntVar(&options.MaxWorkers, "max-workers", 0, "the greatest `number` of workers that the provider keeps (default 16)")
	flags.DurationVar(&options.IdleTimeout, "worker-idle-timeout", 0, "the `time` after which the provider stops an unused worker (default 1m)")

	k := &options.Kubernetes
	flags.StringVar(&k.PodTemplate, "kubernetes-pod-template", "", "a `file` with the Pod of a worker, in YAML or JSON")
	flags.StringVar(&k.Cluster, "kubernetes-cluster", "", "the `name` that sets this cluster's pods apart in the namespace (default millrace)")
	flags.StringVar(&k.URL, "kubernetes-url", "", "the `URL` of the API server (default: this pod's, with its service account)")
	flags.StringVar(&k.TokenFile, "kubernetes-token-file", "", "a `file` with a bearer token for the API server")
	flags.StringVar(&k.CAFile, "kubernetes-ca-file", "", "a `file` with the API server's CA certificate")
	flags.StringVar(&k.Namespace, "kubernetes-namespace", "", "the `namespace` for workers (default: this pod's)")
}
