package file

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Recall implements driver.Recaller. It returns no splits, since Plan starts at the beginning of every file.
func (c *Config) Recall(ctx context.Context, planned []jobgraph.Split) (_ []jobgraph.Split, lost []string, _ error) {
	files, err := c.Reach()
	if err != nil {
		return nil, nil, err
	}
	for _, split := range slices.CompactFunc(slices.Clone(planned), func(a, b jobgraph.Split) bool { return a.Name == b.Name }) {
		r, err := c.plannedRange(split)
		if err == nil && r != nil {
			err = r.stillThere(ctx, files)
		}
		switch {
		case place.Missing(err):
			lost = append(lost, fmt.Sprintf(`file "%s" is gone`, split.Name))
		case isChange(err):
			lost = append(lost, fmt.Sprintf(`file "%s" has been replaced`, split.Name))
		case err != nil:
			return nil, nil, err
		}
	}
	return nil, lost, nil
}

// plannedRange returns nil for a followed file that had no records yet.
func (c *Config) plannedRange(split jobgraph.Split) (*Range, error) {
	if c.Follow == nil {
		r := &Range{}
		return r, driver.DecodeSpec(split, r)
	}
	var spec followed
	err := driver.DecodeSpec(split, &spec)
	return spec.Planned.Range, err
}

func (r *Range) stillThere(ctx context.Context, files place.Place) error {
	f, err := files.Open(ctx, r.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	return r.verify(f)
}
