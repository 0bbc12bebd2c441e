package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/exec/table"
)

const (
	// copiesAtOnce hides the latency of a bucket, and holds that many objects in memory.
	copiesAtOnce = 4
	// tidyWait bounds the removal of an archive that could not be finished.
	tidyWait = 10 * time.Second
)

// A Writer takes the files of one archive. It is safe for concurrent use.
type Writer struct {
	place objects.Store

	mu    sync.Mutex
	files map[string]string
}

// Write makes an archive inside url, and returns its own URL. fill adds the files, and returns the contents to go in the manifest as JSON.
func Write(ctx context.Context, url string, kind Kind, fill func(*Writer) (contents any, err error)) (_ string, err error) {
	if !strings.Contains(url, "://") && url != "" {
		if url, err = confine.Current().Abs(url); err != nil {
			return "", err
		}
	}
	outer, err := openPlace(ctx, url)
	if err != nil {
		return "", err
	}
	// Names sort by age.
	name := fmt.Sprintf("%s-%s-%.6s", kind, time.Now().UTC().Format("20060102T150405.000000Z"), strings.ToLower(rand.Text()))
	w := &Writer{files: map[string]string{}}
	if w.place, err = openPlace(ctx, Within(url, name)); err != nil {
		return "", err
	}
	contents, err := fill(w)
	if err == nil {
		err = w.putManifest(ctx, kind, contents)
	}
	if err == nil {
		err = outer.Put(ctx, listedPrefix+name, nil)
	}
	if err != nil {
		w.tidy(ctx)
		return "", fmt.Errorf("writing a %s to %q: %w", kind, url, err)
	}
	return Within(url, name), nil
}

// Put adds a file.
func (w *Writer) Put(ctx context.Context, name string, data []byte) error {
	sum := checksum(data)
	w.mu.Lock()
	w.files[name] = sum
	w.mu.Unlock()
	return w.place.Put(ctx, filePrefix+name, data)
}

func (w *Writer) putManifest(ctx context.Context, kind Kind, contents any) error {
	encoded, err := json.Marshal(contents)
	if err != nil {
		return err
	}
	body, err := json.Marshal(manifest{Files: w.files, Contents: encoded})
	if err != nil {
		return err
	}
	return w.place.Put(ctx, manifestName, append(fmt.Appendf(nil, "millrace %s %d %s\n", kind, version, checksum(body)), body...))
}

// tidy gives back the room of a failed archive, which may have filled a disk. What it cannot delete does no harm.
func (w *Writer) tidy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyWait)
	defer cancel()
	err := w.place.Delete(ctx, manifestName)
	for _, name := range slices.Collect(maps.Keys(w.files)) {
		if err == nil {
			err = w.place.Delete(ctx, filePrefix+name)
		}
	}
}

// A Putter is the writing half of table.Objects.
type Putter interface {
	Put(ctx context.Context, name string, data []byte) error
}

// Copy copies objects, a few at a time. The names must differ.
func Copy(ctx context.Context, from table.Objects, to Putter, names []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(copiesAtOnce)
	for _, name := range names {
		group.Go(func() error {
			data, err := from.Get(ctx, name)
			if err != nil {
				return err
			}
			return to.Put(ctx, name, data)
		})
	}
	return group.Wait()
}
