// Package kubernetes is the provider that runs each worker as a pod. It creates pods while slots are short, and
// deletes those that are idle, have ended, or do not register. The pods' labels are its only record, so a new leader
// adopts them. Scheduling, images and resources are left to Kubernetes and the pod template.
package kubernetes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/provider"
)

const (
	// registerTimeout is how long a running pod may stay unregistered, at its start or after losing its JobManager.
	registerTimeout = time.Minute
	// pendingTimeout leaves time for a node to be added and an image pulled.
	pendingTimeout = 10 * time.Minute
	// After each failure in a row, the wait before the next pod doubles.
	firstBackoff   = time.Second
	longestBackoff = time.Minute
)

// A cluster's name starts the names of its pods, which are host names.
var validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)

// Config says where to create pods, and which.
type Config struct {
	// URL, TokenFile, CAFile and Namespace default to those of the pod that this process runs in, if URL is empty.
	URL, TokenFile, CAFile, Namespace string
	// Cluster tells these workers from those of other clusters in the namespace.
	Cluster                 string
	PodTemplate             string
	WorkerSlots, MaxWorkers int
	IdleTimeout             time.Duration
	Logger                  *slog.Logger
}

// A Provider implements provider.Provider.
type Provider struct {
	config   Config
	api      *api
	template *template

	// seen holds the pods of the last listing.
	seen map[string]sighting
	// failure is why the last pod did not become a worker. No pod is created before retryAt.
	failure string
	retryAt time.Time
	backoff time.Duration
}

// A sighting times a pod by this process's clock, so a new leader gives every pod its full time.
type sighting struct {
	phase string
	// since is when the pod was last registered, or first seen in its phase.
	since      time.Time
	registered bool
}

// New checks the configuration and reads its files. It makes no request.
func New(config Config) (*Provider, error) {
	switch {
	case config.PodTemplate == "":
		return nil, errors.New("--provider kubernetes needs --kubernetes-pod-template")
	case !validName.MatchString(config.Cluster):
		return nil, fmt.Errorf("--kubernetes-cluster %q must be up to 40 lowercase letters, digits and inner dashes", config.Cluster)
	case config.WorkerSlots < 1 || config.MaxWorkers < 1 || config.IdleTimeout <= 0:
		return nil, errors.New("--worker-slots, --max-workers and --worker-idle-timeout must be positive")
	}
	template, err := readTemplate(config)
	if err != nil {
		return nil, err
	}
	api, err := newAPI(config)
	if err != nil {
		return nil, err
	}
	return &Provider{config: config, api: api, template: template}, nil
}

// Reconcile implements provider.Provider.
func (p *Provider) Reconcile(ctx context.Context, demand provider.Demand) error {
	pods, err := p.api.list(ctx, clusterLabel+"="+p.config.Cluster)
	if err != nil {
		return fmt.Errorf("could not list pods: %w", err)
	}
	s := p.survey(pods, demand)
	var errs []error
	for _, doomed := range s.doomed {
		if err := p.api.remove(ctx, doomed.name); err != nil {
			errs = append(errs, fmt.Errorf("could not delete pod %s: %w", doomed.name, err))
		} else {
			p.config.Logger.Info("deleted a worker's pod", "pod", doomed.name, "reason", doomed.reason)
			s.kept--
		}
	}
	if demand.Lacking > 0 {
		errs = append(errs, p.grow(ctx, demand, s))
	}
	return errors.Join(errs...)
}

// A survey sorts the pods that Kubernetes is not deleting already.
type survey struct {
	kept   int
	doomed []struct{ name, reason string }
	// coming are the pods that may yet register, and comingSlots their slots.
	coming      []pod
	comingSlots int
}

func (s *survey) doom(p pod, reason string) {
	s.doomed = append(s.doomed, struct{ name, reason string }{p.Metadata.Name, reason})
}

func (p *Provider) survey(pods []pod, demand provider.Demand) (s survey) {
	workers := map[string]provider.Worker{}
	for _, worker := range demand.Workers {
		workers[worker.ID] = worker
	}
	before := p.seen
	p.seen = map[string]sighting{}
	for _, pod := range pods {
		if pod.Metadata.DeletionTimestamp != "" {
			continue
		}
		s.kept++
		worker, registered := workers[pod.Metadata.Name]
		seen := p.sight(pod, before[pod.Metadata.Name], registered, demand.Now)
		switch {
		case pod.ended() || demand.Now.Sub(seen.since) >= patience(pod):
			s.doom(pod, pod.trouble())
			if !seen.registered {
				p.fail(pod.trouble(), demand.Now)
			}
		case !registered:
			p.expect(&s, pod, demand)
		case worker.Leaving && worker.Idle > 0,
			// A job that waits takes no slot until it can have all, so idle workers are then part of its share.
			demand.Lacking == 0 && worker.Idle >= p.config.IdleTimeout && demand.Retire(worker.ID):
			s.doom(pod, "it is idle")
		}
	}
	return s
}

// expect counts on an unregistered pod, unless it has yet to start and nothing needs it any more.
func (p *Provider) expect(s *survey, pod pod, demand provider.Demand) {
	waited := demand.Now.Sub(p.seen[pod.Metadata.Name].since)
	if demand.Lacking == 0 && pod.Status.Phase == "Pending" && waited >= p.config.IdleTimeout {
		s.doom(pod, "it is not needed")
		return
	}
	s.coming, s.comingSlots = append(s.coming, pod), s.comingSlots+pod.slots()
}

func (p *Provider) sight(pod pod, seen sighting, registered bool, now time.Time) sighting {
	if registered && !seen.registered {
		p.failure, p.retryAt, p.backoff = "", time.Time{}, 0
	}
	if registered || seen.since.IsZero() || seen.phase != pod.Status.Phase {
		seen = sighting{phase: pod.Status.Phase, since: now, registered: registered || seen.registered}
	}
	p.seen[pod.Metadata.Name] = seen
	return seen
}

func patience(p pod) time.Duration {
	if p.Status.Phase == "Pending" {
		return pendingTimeout
	}
	return registerTimeout
}

// fail counts failures that come together as one.
func (p *Provider) fail(reason string, now time.Time) {
	if p.failure = reason; !now.Before(p.retryAt) {
		p.backoff = min(max(2*p.backoff, firstBackoff), longestBackoff)
		p.retryAt = now.Add(p.backoff)
	}
}

// grow creates pods for the slots that are lacking and not on their way, and says what the jobs wait for.
func (p *Provider) grow(ctx context.Context, demand provider.Demand, s survey) error {
	missing := demand.Lacking - s.comingSlots
	for missing > 0 && s.kept < p.config.MaxWorkers && !demand.Now.Before(p.retryAt) {
		if err := p.create(ctx); err != nil {
			p.fail("could not create a pod: "+err.Error(), demand.Now)
			break
		}
		missing, s.kept = missing-p.config.WorkerSlots, s.kept+1
	}
	switch {
	case missing > 0 && s.kept >= p.config.MaxWorkers:
		return fmt.Errorf("the cluster is at its limit of %d workers (--max-workers)", p.config.MaxWorkers)
	case len(s.coming) > 0 && missing <= 0 && p.failure != "":
		return fmt.Errorf("%s; before that, %s", s.coming[0].trouble(), p.failure)
	case p.failure != "":
		return errors.New(p.failure)
	case len(s.coming) > 0:
		return errors.New(s.coming[0].trouble())
	default:
		return nil
	}
}

func (p *Provider) create(ctx context.Context) error {
	name := p.config.Cluster + "-worker-" + strings.ToLower(rand.Text()[:8])
	manifest, err := p.template.manifest(name)
	if err == nil {
		err = p.api.create(ctx, manifest)
	}
	if err == nil {
		p.config.Logger.Info("created a worker's pod", "pod", name)
	}
	return err
}
