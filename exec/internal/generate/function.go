package generate

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// newFunction returns a function and the arguments that it takes.
func newFunction(spec *jobgraph.Generate) (function, []scalar.Expr, error) {
	switch name := spec.Func; name {
	case "generate_series":
		zone, _, err := types.SessionZone(spec.Zone)
		return &series{kind: spec.Args[0].Type.Kind, zone: zone}, spec.Args, err
	case "unnest":
		return newUnnest(spec.Args), spec.Args, nil
	case "regexp_split_to_table", "string_to_table":
		array, err := scalar.Call(strings.TrimSuffix(name, "table")+"array", spec.Args...)
		return newUnnest([]scalar.Expr{array}), []scalar.Expr{array}, err
	case "jsonb_array_elements", "jsonb_array_elements_text":
		return &jsonItems{name: name, kind: types.JSONArray, values: true, asText: name != "jsonb_array_elements"}, spec.Args, nil
	case "jsonb_each", "jsonb_each_text", "jsonb_object_keys":
		return &jsonItems{name: name, kind: types.JSONObject, values: name != "jsonb_object_keys", asText: name == "jsonb_each_text"}, spec.Args, nil
	default:
		return nil, nil, fmt.Errorf("this release does not know the function %s", name)
	}
}

// A series steps from its start toward its stop. It also ends where the next value would not fit its type.
type series struct {
	kind           types.Kind
	zone           types.Zone
	at, stop, step types.Value
	// direction is the sign of the step, and 0 once the series has ended.
	direction int
}

var (
	errZeroStep = sql.Errorf(sql.InvalidParameterValue, "step size cannot equal zero")
	unitStep    = types.Value{Int: 1, Decimal: types.DecimalFromInt(1)}
)

func (s *series) start(args []types.Value) *sql.Error {
	if s.direction = 0; slices.ContainsFunc(args, func(v types.Value) bool { return v.Null }) {
		return nil
	}
	if s.at, s.stop, s.step = args[0], args[1], unitStep; len(args) > 2 {
		s.step = args[2]
	}
	switch s.kind {
	case types.Numeric:
		s.direction = s.step.Decimal.Sign()
	case types.Timestamp, types.Timestamptz:
		s.direction = s.step.Span.Cmp(types.Span{})
	default:
		s.direction = int(max(-1, min(1, s.step.Int)))
	}
	if s.direction == 0 {
		return errZeroStep
	}
	return nil
}

func (s *series) next(results []types.Value) bool {
	if s.direction == 0 || types.Compare(types.Of(s.kind), s.at, s.stop)*s.direction > 0 {
		return false
	}
	if results[0] = s.at; !s.advance() {
		s.direction = 0
	}
	return true
}

func (s *series) advance() bool {
	var err error
	switch s.kind {
	case types.Numeric:
		s.at.Decimal, err = s.at.Decimal.Add(s.step.Decimal)
	case types.Timestamp, types.Timestamptz:
		s.at.Int, err = s.zone.AddSpan(s.at.Int, s.step.Span)
	default:
		before := s.at.Int
		s.at.Int += s.step.Int
		return s.at.Int > before == (s.direction > 0)
	}
	return err == nil
}

// An unnest reads arrays side by side, and pads the shorter ones with NULLs.
type unnest []unnested

type unnested struct {
	array types.Type
	// fields is the number of an element's fields, if it is a row.
	fields   int
	elements types.Elements
}

func newUnnest(arrays []scalar.Expr) unnest {
	u := make(unnest, len(arrays))
	for i, array := range arrays {
		u[i] = unnested{array: array.Type, fields: len(array.Type.Elem().Fields())}
	}
	return u
}

func (u unnest) start(args []types.Value) *sql.Error {
	for i := range u {
		u[i].elements = u[i].array.Elements(args[i].Text)
	}
	return nil
}

func (u unnest) next(results []types.Value) (more bool) {
	for i := range u {
		element := types.Value{Null: true}
		if u[i].elements.More() {
			element, more = u[i].elements.Next(), true
		}
		for j := range max(u[i].fields, 1) {
			results[j] = element
		}
		if u[i].fields > 0 && !element.Null {
			fields := u[i].array.Elem().Elements(element.Text)
			for j := range u[i].fields {
				results[j] = fields.Next()
			}
		}
		results = results[max(u[i].fields, 1):]
	}
	return more
}

// jsonItems lists the elements of an array or the members of an object.
type jsonItems struct {
	name           string
	kind           types.JSONKind
	values, asText bool

	items []jsonItem
	taken int
	text  []byte
}

type jsonItem struct {
	key   string
	value types.JSON
}

func (j *jsonItems) start(args []types.Value) *sql.Error {
	if j.items, j.taken = j.items[:0], 0; args[0].Null {
		return nil
	}
	document := types.JSON(args[0].Text)
	if document.Kind() != j.kind {
		return j.wrongKind(document)
	}
	for _, element := range document.Elements() {
		j.items = append(j.items, jsonItem{value: element})
	}
	for key, value := range document.Members() {
		j.items = append(j.items, jsonItem{key, value})
	}
	return nil
}

func (j *jsonItems) wrongKind(document types.JSON) *sql.Error {
	found := "a scalar"
	if !document.IsScalar() {
		found = "an " + document.Kind().String()
	}
	switch {
	case j.kind == types.JSONArray:
		return sql.Errorf(sql.InvalidParameterValue, "cannot extract elements from %s", found)
	case j.values:
		found = "a non-object"
	}
	return sql.Errorf(sql.InvalidParameterValue, "cannot call %s on %s", j.name, found)
}

func (j *jsonItems) next(results []types.Value) bool {
	if j.taken == len(j.items) {
		return false
	}
	item := j.items[j.taken]
	if j.taken++; j.kind == types.JSONObject {
		results[0], results = types.Value{Text: item.key}, results[1:]
	}
	switch {
	case !j.values:
	case !j.asText:
		results[0] = types.Value{Text: string(item.value)}
	case item.value.Kind() == types.JSONNull:
		results[0] = types.Value{Null: true}
	default:
		j.text = item.value.AppendUnquoted(j.text[:0])
		results[0] = types.Value{Text: unsafe.String(unsafe.SliceData(j.text), len(j.text))}
	}
	return true
}
