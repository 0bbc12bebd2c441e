package mirror

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
)

const (
	// A commit takes transactions until the stream has been quiet for lull, or for gatherFor at most.
	lull      = 2 * time.Millisecond
	gatherFor = 200 * time.Millisecond
	// confirmEvery is how often the slot is told what checkpoints have covered.
	confirmEvery = 200 * time.Millisecond
	// quietSaveEvery is how often the place is stored while only other tables change upstream.
	quietSaveEvery = 2 * time.Second
	// maxUnconfirmed bounds the list of saves while the job takes no checkpoints.
	maxUnconfirmed = 1024
)

// A save is a stored place, and the last commit that had changed the tables by then.
type save struct {
	place   connector.LSN
	changed table.Seq
}

// A follower writes one stream into a mirror. The slot never passes the stored place, so one that has is known to be wrong.
type follower struct {
	*mirror
	stream *connector.Stream
	// open is nil while there are no changes to commit.
	open *commit

	saved                connector.LSN
	unconfirmed          []save
	savedAt, confirmedAt time.Time
}

func (f *follower) run(ctx context.Context) error {
	defer func() { f.open.abort() }()
	f.note(f.saved)
	for {
		wait := confirmEvery
		if _, whole := f.stream.Reached(); whole && f.open != nil {
			wait = lull
		}
		now := time.Now()
		changes, quiet, err := f.stream.Next(now.Add(wait))
		if err == nil {
			err = f.add(ctx, changes)
		}
		if place, whole := f.stream.Reached(); err == nil && whole {
			err = f.reach(ctx, place, quiet)
		}
		if err == nil && now.Sub(f.confirmedAt) >= confirmEvery {
			f.confirmedAt, err = now, f.confirm()
		}
		if err != nil {
			return err
		}
	}
}

func (f *follower) add(ctx context.Context, changes []connector.Change) (err error) {
	if f.open == nil && len(changes) > 0 {
		f.open, err = f.plan.begin(ctx, f.store, overlayBytes)
	}
	for i := 0; i < len(changes) && err == nil; i++ {
		err = f.open.add(ctx, changes[i])
	}
	return err
}

// reach is called between transactions, and commits if it is time.
func (f *follower) reach(ctx context.Context, place connector.LSN, quiet bool) (err error) {
	switch {
	case f.open != nil && !quiet && time.Since(f.open.begun) < gatherFor:
		return nil
	case f.open == nil && place > f.saved && (f.stream.Asked() || time.Since(f.savedAt) >= quietSaveEvery):
		if f.open, err = f.plan.begin(ctx, f.store, overlayBytes); err != nil {
			return err
		}
	}
	if f.open != nil {
		if _, err := f.open.finish(ctx, place); err != nil {
			return err
		}
		f.open = nil
		f.note(place)
	}
	f.advance(place, quiet)
	return nil
}

func (f *follower) note(place connector.LSN) {
	view := f.store.View()
	defer view.Release()
	s := save{place: place}
	for _, id := range f.plan.Tables {
		s.changed = max(s.changed, view.Stats(id).Changed)
	}
	f.unconfirmed = append(f.unconfirmed[:min(len(f.unconfirmed), maxUnconfirmed)], s)
	f.saved, f.savedAt = place, time.Now()
}

func (f *follower) confirm() error {
	var place connector.LSN
	for checkpointed := f.job.Checkpointed(); len(f.unconfirmed) > 0 && f.unconfirmed[0].changed <= checkpointed; {
		place, f.unconfirmed = f.unconfirmed[0].place, f.unconfirmed[1:]
	}
	return f.stream.Confirm(place)
}
