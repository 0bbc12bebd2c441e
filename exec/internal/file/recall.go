package file

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Recall implements driver.Recaller. It returns no splits, since Plan starts at the beginning of every file.
func (c *Config) Recall(ctx context.Context, known []driver.Place) (_ []jobgraph.Split, lost []string, _ error) {
	files, err := c.Reach()
	if err != nil {
		return nil, nil, err
	}
	for _, split := range slices.CompactFunc(slices.Clone(known), func(a, b driver.Place) bool { return a.Name == b.Name }) {
		switch err := c.recallSplit(ctx, files, split); {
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

func (c *Config) recallSplit(ctx context.Context, files place.Place, split driver.Place) error {
	if c.Follow == nil {
		var r Range
		if err := driver.DecodeSpec(split.Split, &r); err != nil {
			return err
		}
		return r.stillThere(ctx, files)
	}
	var spec followed
	if err := driver.DecodeSpec(split.Split, &spec); err != nil {
		return err
	}
	var mark bookmark
	if len(split.Position) == 0 {
		mark = spec.Planned
	}
	switch {
	case len(split.Position) > 0 && json.Unmarshal(split.Position, &mark) != nil:
		return damagedPosition(split.Name)
	case mark.Succeeds || mark.Range != nil && mark.Range.Path != spec.Path:
		return (&Range{Path: spec.Path}).replaced()
	case mark.Range == nil: // It has had no records.
		return nil
	default:
		return mark.Range.stillThere(ctx, files)
	}
}

func (r *Range) stillThere(ctx context.Context, files place.Place) error {
	f, err := files.Open(ctx, r.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	return r.verify(f)
}
