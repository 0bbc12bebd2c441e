package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/cluster/internal/ownership"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/sql"
)

// retryOpenAfter is the pause before a JobManager stands for election again, after it could not take over.
const retryOpenAfter = time.Second

// openStorage opens the data folder, or what Options.Etcd and Options.Store name in its place.
// With etcd it waits as a standby until it is elected or ctx ends, and outlasts outages of etcd and of the bucket.
func openStorage(ctx context.Context, options Options) (*store.Store, leadership, error) {
	for {
		tables, leader, err := tryStorage(ctx, options)
		if err == nil || len(options.Etcd) == 0 || ctx.Err() != nil || !isOutage(err) {
			return tables, leader, err
		}
		options.Logger.Warn("cannot take over yet", "error", err)
		select {
		case <-time.After(retryOpenAfter):
		case <-ctx.Done():
		}
	}
}

func isOutage(err error) bool {
	return slices.Contains([]sql.Code{sql.IOError, sql.DiskFull, sql.AdminShutdown}, sql.AsError(err).Code)
}

func tryStorage(ctx context.Context, options Options) (*store.Store, leadership, error) {
	s, err := openSeams(ctx, options, standBy)
	if err != nil {
		return nil, leadership{}, err
	}
	tables, err := store.Open(ctx, s.metadata, s.objects, store.Options{Logger: options.Logger})
	if err != nil {
		if len(options.Etcd) == 0 {
			err = fmt.Errorf("data folder %q: %w", options.DataDir, err)
		}
		return nil, leadership{}, s.abandon(err)
	}
	return tables, s.leadership, nil
}

// seams are metadata that this process leads, and the objects that belong to it.
type seams struct {
	metadata meta.Store
	objects  objects.Store
	leadership
}

// ifLed says what to do when etcd shows another leader.
type ifLed int

const (
	standBy ifLed = iota
	refuseIfLed
)

// openSeams leaves it to the caller to close the metadata.
func openSeams(ctx context.Context, options Options, led ifLed) (*seams, error) {
	s := &seams{leadership: leadership{leading: func() error { return nil }}}
	var err error
	switch {
	case options.Store != "":
		err = s.openApart(ctx, options, led)
	case len(options.Etcd) > 0:
		err = sql.Errorf(sql.InvalidParameterValue, "--etcd needs --store: a standby cannot read objects on the leader's disk").
			WithHint("Add --store s3://BUCKET/PREFIX.")
	default:
		err = s.openFolder(ctx, options.DataDir)
	}
	if err != nil {
		return nil, s.abandon(err)
	}
	return s, nil
}

// abandon closes what is open. What a deposed leader found proves nothing, since its successor was changing it.
func (s *seams) abandon(cause error) error {
	if s.metadata == nil {
		return cause
	}
	return errors.Join(cmp.Or(s.leading(), cause), s.metadata.Close())
}

func (s *seams) openBolt(dir string) error {
	bolt, err := meta.OpenBolt(dir)
	if err == nil {
		s.metadata = bolt
	}
	return err
}

func (s *seams) openFolder(ctx context.Context, dir string) (err error) {
	if err := s.openBolt(dir); err != nil {
		return err
	}
	if err := ownership.CheckUnpaired(ctx, s.metadata); err != nil {
		return err
	}
	s.objects, err = objects.OpenFolder(filepath.Join(dir, "objects"))
	return err
}

// openApart opens objects that are kept apart from their metadata.
func (s *seams) openApart(ctx context.Context, options Options, led ifLed) (err error) {
	if s.objects, err = objects.Open(ctx, options.Store); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	if len(options.Etcd) > 0 {
		err = s.elect(ctx, options, led)
	} else {
		err = s.openBolt(options.DataDir)
	}
	if err != nil {
		return err
	}
	metadata, objectStore, err := s.pair(options).Claim(ctx)
	if err == nil {
		s.metadata, s.objects = metadata, objectStore
	}
	return err
}

func (s *seams) pair(options Options) ownership.Pair {
	return ownership.Pair{Metadata: s.metadata, Objects: s.objects, Location: options.Store}
}

// elect returns once this process leads the metadata in etcd.
func (s *seams) elect(ctx context.Context, options Options, led ifLed) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	etcd, err := meta.DialEtcd(ctx, options.Etcd, cmp.Or(options.Logger, slog.Default()))
	if err != nil {
		return err
	}
	s.metadata = etcd
	leader, err := etcd.Leader(ctx)
	if err != nil {
		return err
	}
	if leader != "" && led == refuseIfLed {
		return sql.Errorf(sql.ObjectInUse, "the metadata in etcd is in use by %s", leader).
			WithHint("Stop that cluster, or name another one at the end of the --etcd URL.")
	}
	if err := s.pair(options).Check(ctx); err != nil {
		return err
	}
	if err := etcd.Campaign(ctx, fmt.Sprintf("process %d on %s", os.Getpid(), host)); err != nil {
		return err
	}
	s.leadership = leadership{lost: etcd.Lost(), leading: etcd.Leading}
	return nil
}
