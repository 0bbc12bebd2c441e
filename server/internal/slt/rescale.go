package slt

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// widths are the parallelisms that the queries take in turn. They split and join ranges of key groups unevenly.
var widths = []int{3, 1, 2, 5}

// showsParallelism matches the queries whose answers a rescale is meant to change.
var showsParallelism = regexp.MustCompile(`parallelism.* FROM millrace|millrace\.(subtasks|task_managers)|^SHOW (CREATE )?STREAMING`)

// rescale gives every query the next parallelism, in the script's own session.
func (x *run) rescale(ctx context.Context) error {
	x.stale = false
	listed, err := x.session.conn.Exec(ctx, "SELECT name FROM millrace.queries").ReadAll()
	if err != nil {
		return fmt.Errorf("listing the queries to rescale: %w", err)
	}
	x.rescales++
	for _, row := range listed[0].Rows {
		name := strings.ReplaceAll(string(row[0]), `"`, `""`)
		alter := fmt.Sprintf(`ALTER STREAMING QUERY "%s" SET (parallelism = %d)`, name, widths[x.rescales%len(widths)])
		if _, err := x.session.Run(ctx, alter); err != nil {
			return fmt.Errorf("%s: %w", alter, err)
		}
	}
	return nil
}
