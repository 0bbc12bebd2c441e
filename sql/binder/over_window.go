package binder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An overWindow is what follows OVER, with all that it takes from a named window.
type overWindow struct {
	partition, order []*sortKey
	frame            logical.Frame
	// framed reports that the frame was written.
	framed bool
}

// A sortKey is an expression to sort or partition by.
type sortKey struct {
	target
	descending, nullsFirst bool
}

func (k *sortKey) by(column logical.Column) logical.SortKey {
	return logical.SortKey{Column: column.ID, Descending: k.descending, NullsFirst: k.nullsFirst}
}

func (k *sortKey) equal(other *sortKey) bool {
	return k.Equal(other.Expr) && k.descending == other.descending && k.nullsFirst == other.nullsFirst
}

func (c *clause) sortKeys(items []ast.OrderItem) ([]*sortKey, error) {
	keys := make([]*sortKey, len(items))
	for i, item := range items {
		t, err := c.target(item.Expr)
		if err != nil {
			return nil, err
		}
		if t.operand, err = c.typed(t.operand, textType); err != nil {
			return nil, err
		}
		keys[i] = &sortKey{t, item.Descending, item.NullsFirst}
	}
	return keys, nil
}

func (w overWindow) keys() []*sortKey { return slices.Concat(w.partition, w.order) }

// sameRows reports whether two windows differ at most in their frames.
func (w overWindow) sameRows(other overWindow) bool {
	return slices.EqualFunc(w.partition, other.partition, (*sortKey).equal) && slices.EqualFunc(w.order, other.order, (*sortKey).equal)
}

// bindWindows binds the WINDOW clause, and then the window of each call. It returns them all.
func (s *selection) bindWindows() ([]overWindow, error) {
	var all []overWindow
	defined, c := map[string]overWindow{}, s.named("window definitions")
	for _, entry := range s.windows {
		if _, taken := defined[entry.Name.Name]; taken {
			return nil, sql.Errorf(sql.WindowingError, "window %q is already defined", entry.Name.Name).At(entry.Window.Pos)
		}
		window, err := c.overWindow(entry.Window, defined)
		if err != nil {
			return nil, err
		}
		defined[entry.Name.Name], all = window, append(all, window)
	}
	for _, call := range s.grouping.overs {
		var err error
		if call.window, err = c.overWindow(call.syntax.Over, defined); err != nil {
			return nil, err
		}
		all = append(all, call.window)
	}
	return all, nil
}

func (c *clause) overWindow(e *ast.Window, defined map[string]overWindow) (window overWindow, err error) {
	base, err := baseWindow(e, defined)
	if err != nil || e.Bare {
		return base, err
	}
	if window.order, err = c.sortKeys(e.OrderBy); err != nil {
		return window, err
	}
	var partition []ast.OrderItem
	for _, key := range e.PartitionBy {
		partition = append(partition, ast.OrderItem{Expr: key})
	}
	if window.partition, err = c.sortKeys(partition); err != nil {
		return window, err
	}
	window.partition, window.order = append(window.partition, base.partition...), append(window.order, base.order...)
	window.framed = e.Frame != nil
	window.frame, err = c.frame(e, window.order)
	return window, err
}

// baseWindow returns the named window that e is or extends, if there is one.
func baseWindow(e *ast.Window, defined map[string]overWindow) (overWindow, error) {
	name := e.Base.Name
	base, ok := defined[name]
	switch {
	case name == "" || ok && e.Bare:
		return base, nil
	case !ok:
		return base, sql.Errorf(sql.UndefinedObject, "window %q does not exist", name).At(e.Pos)
	case len(e.PartitionBy) > 0:
		return base, sql.Errorf(sql.WindowingError, "cannot override PARTITION BY clause of window %q", name).At(e.Pos)
	case len(e.OrderBy) > 0 && len(base.order) > 0:
		return base, sql.Errorf(sql.WindowingError, "cannot override ORDER BY clause of window %q", name).At(e.Pos)
	case base.framed:
		return base, sql.Errorf(sql.WindowingError, "cannot copy window %q because it has a frame clause", name).At(e.Pos)
	default:
		return base, nil
	}
}

var defaultFrame = logical.Frame{Range: true, Start: logical.Bound{Kind: logical.Unbounded}, End: logical.Bound{Kind: logical.CurrentRow}}

var boundKinds = map[ast.BoundKind]logical.BoundKind{
	ast.UnboundedPreceding: logical.Unbounded, ast.Preceding: logical.Preceding, ast.CurrentRow: logical.CurrentRow,
	ast.Following: logical.Following, ast.UnboundedFollowing: logical.Unbounded,
}

func (c *clause) frame(e *ast.Window, order []*sortKey) (frame logical.Frame, err error) {
	written := e.Frame
	if written == nil {
		return defaultFrame, nil
	}
	frame.Range = written.Unit == ast.Range
	switch {
	case written.Unit == ast.Groups:
		return frame, refuse("a GROUPS frame", written.Pos).WithHint("Use ROWS or RANGE.")
	case frame.Range && cmp.Or(written.Start.Offset, written.End.Offset) != nil && len(order) != 1:
		return frame, sql.Errorf(sql.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column").At(e.Pos)
	}
	if frame.Start, err = c.frameBound(written.Start, written.Unit, order); err != nil {
		return frame, err
	}
	frame.End, err = c.frameBound(written.End, written.Unit, order)
	return frame, err
}

func (c *clause) frameBound(e ast.Bound, unit ast.FrameUnit, order []*sortKey) (logical.Bound, error) {
	bound := logical.Bound{Kind: boundKinds[e.Kind]}
	if e.Offset == nil {
		return bound, nil
	}
	o, err := c.in("window "+string(unit), c.scope).expr(e.Offset)
	if err != nil {
		return bound, err
	}
	if unit == ast.Rows {
		o.Expr, err = c.argumentOf("ROWS", o, bigintType)
	} else {
		o.Expr, err = c.rangeOffset(o, order[0].Type)
	}
	if err == nil {
		err = c.checkNoVariables(string(unit), o)
	}
	if err != nil {
		return bound, err
	}
	offset, err := c.constantArgument("a frame's offset", o, o.Type)
	if bound.Offset = &offset; unit != ast.Rows {
		bound.Zone = c.stepZone(order[0].Type, offset)
	}
	return bound, err
}

// rangeOffset converts a distance between two values of a sort key.
func (b *binder) rangeOffset(o operand, key types.Type) (scalar.Expr, error) {
	var to types.Type
	switch key.Kind {
	case types.Int2, types.Int4, types.Int8:
		to = bigintType
	case types.Float4, types.Float8:
		to = types.Of(types.Float8)
	case types.Numeric:
		to = key.Base()
	case types.Date, types.Timestamp, types.Timestamptz, types.Interval, types.Time:
		to = intervalType
	default:
		return scalar.Expr{}, unmeasurable(key.Kind.String(), o)
	}
	offset, err := b.cast(o, to, scalar.Implicit)
	if hasCode(err, sql.DatatypeMismatch) {
		return offset, unmeasurable(fmt.Sprintf("%s and offset type %s", key.Kind, o.Type.Kind), o)
	}
	return offset, err
}

func unmeasurable(kinds string, offset operand) error {
	return sql.Errorf(sql.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", kinds).At(offset.start())
}
