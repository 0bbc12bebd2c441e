package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Recall is connector.Recall for the splits of the plan and those that the subtasks with the given states have found.
func Recall(ctx context.Context, op *jobgraph.Operator, states [][]table.Part, objects table.Objects) (_ []jobgraph.Split, lost []string, _ error) {
	var known []driver.Place
	for _, planned := range op.Source.Splits {
		known = append(known, driver.Place{Split: planned})
	}
	for _, chain := range states {
		store := &state.Store{Wants: func(uint8) bool { return true }}
		saved := store.Table(op.ID, splitStride)
		if err := state.Chain(chain).Load(ctx, objects, store); err != nil {
			return nil, nil, err
		}
		for id := range saved.All() {
			key, value := saved.Key(id), bytes.Clone(saved.Value(id))
			switch name, found := bytes.CutPrefix(key, []byte(foundTag)); {
			case found:
				length, width := binary.Uvarint(value)
				known = append(known, driver.Place{Split: jobgraph.Split{Name: string(name), Spec: value[width:][:length]}, Position: value[width:][length:]})
			case bytes.HasPrefix(key, []byte(goneTag)):
				lost = append(lost, fmt.Sprintf(`"%s" was read and has since gone`, value))
			case !bytes.HasPrefix(key, []byte(floorTag)):
				number, _ := binary.Uvarint(key)
				known[number].Position = value
			}
		}
	}
	splits, more, err := connector.Recall(ctx, op.Source.Table, known)
	return splits, slices.Concat(more, lost), err
}
