package dispatcher

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// notice tells of upgrades that have been made.
func (plan upgrades) notice() *sql.Error {
	u := plan[0]
	outcome := "was rebuilt from its sources"
	switch {
	case u.method == splice && u.closedUpTo == batch.NoWatermark:
		outcome = "had closed no window, and has the new logic for all"
	case u.method == splice:
		outcome = "has the new logic for windows that close after " + string(types.AppendText(nil, types.Of(types.Timestamp), types.Value{Int: u.closedUpTo}))
	case u.mixes:
		outcome = "has the new logic from now on, and its earlier results keep the old"
	case u.method == carry:
		outcome = "was replaced, and kept its state"
	}
	notice := sql.Errorf(sql.SuccessfulCompletion, "streaming query %q %s", u.before.Name, outcome).WithDetail("%s", strings.Join(plan.sentences(), " "))
	if u.mixes && u.choice != planner.KeepHistory && u.before.keepsResult() {
		return notice.WithHint("To compute them all by the new logic, run the statement again WITH (upgrade = 'rebuild').")
	}
	return notice
}

// sentences say what a plan does.
func (plan upgrades) sentences() (all []string) {
	for i, u := range plan {
		if i == 0 {
			all = slices.Concat(u.aboutState(), u.aboutRows())
		} else {
			all = append(all, fmt.Sprintf("Streaming query %q cannot take rows back, so it is rebuilt too, for the same commit.", u.before.Name))
		}
		for _, reader := range u.readers {
			if plan.of(reader) == nil && u.method != splice && !u.mixes && u.changesRows() {
				all = append(all, fmt.Sprintf("Streaming query %q gets the net change.", reader.Name))
			}
		}
		if len(u.lost) > 0 && u.method == rebuild {
			all = append(append(all, fmt.Sprintf("Streaming query %q loses history.", u.before.Name)), u.lost...)
		}
	}
	return all
}

func (u *upgrade) aboutState() []string {
	if u.method == carry {
		return []string{"State and source positions carry over."}
	}
	catchesUp := "The new version reads the sources again beside the old one, and takes over in one commit."
	if u.reason == "" {
		return []string{catchesUp}
	}
	return []string{"State cannot carry over: " + u.reason + ".", catchesUp}
}

func (u *upgrade) aboutRows() (about []string) {
	switch name := u.output.Name; {
	case u.method == splice:
		about = append(about, fmt.Sprintf("Closed windows stay in table %q as the old logic made them.", name))
		if len(u.lost) > 0 {
			about = append(about, "Open windows are computed from what the sources hold now, which may not be all of their rows.")
		}
		if !slices.Equal(gridsOf(u.before.Graph), gridsOf(u.after.Graph)) {
			about = append(about, "The windows differ, so the first new ones may overlap the last old ones, or leave a gap.")
		}
	case u.mixes:
		about = append(about, fmt.Sprintf("Table %q mixes old and new logic: what has been read or written so far stays as the old version had it.", name))
	case u.method == carry && (u.convert != nil || u.recomputes):
		about = append(about, fmt.Sprintf("The rows of table %q are converted to the new logic.", name))
	}
	if u.mixes && u.result != nil {
		for _, column := range u.result.Columns {
			if u.output.ColumnIndex(column.Name) < 0 && u.convert != nil && u.convert != u.Rewrite {
				about = append(about, fmt.Sprintf("Column %q is NULL in the rows that stay.", column.Name))
			}
		}
	}
	if !u.keepsTable() {
		about = append(about, "The table gets other columns or another key, so subscriptions to it end.")
	}
	if u.redirected() {
		about = append(about, fmt.Sprintf("Table %q has been redefined, and only later rows are written that way.", u.output.Name))
	}
	return about
}
