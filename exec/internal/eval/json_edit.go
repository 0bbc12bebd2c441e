package eval

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	errDeleteFromScalar = sql.Errorf(sql.InvalidParameterValue, "cannot delete from scalar")
	errDeleteByPosition = sql.Errorf(sql.InvalidParameterValue, "cannot delete from object using integer index")
	errDeleteInScalar   = sql.Errorf(sql.InvalidParameterValue, "cannot delete path in scalar")
	errSetInScalar      = sql.Errorf(sql.InvalidParameterValue, "cannot set path in scalar")
)

// jsonEditKernel finds the functions that give a changed copy of a jsonb.
func jsonEditKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "||":
		return building(appendJoinedJSON)
	case "-":
		return building(jsonWithout(e.Args[1].Type.Kind))
	case "#-", "jsonb_set":
		return building(new(jsonEditor).appendEdited)
	case "jsonb_strip_nulls":
		var editor jsonEditor
		return building(func(dst []byte, c *call, row int) ([]byte, error) {
			return append(dst, editor.withoutNulls(c.json(0, row), 0)...), nil
		})
	default:
		return nil
	}
}

// appendJoinedJSON merges two objects. Of anything else it makes one array.
func appendJoinedJSON(dst []byte, c *call, row int) ([]byte, error) {
	a, b, start := c.json(0, row), c.json(1, row), len(dst)
	if a.Kind() == types.JSONObject && b.Kind() == types.JSONObject {
		return types.SortJSONObject(append(append(dst, a...), b[1:]...), start), nil
	}
	dst = append(dst, byte(types.JSONArray))
	for _, side := range [...]types.JSON{a, b} {
		if side.Kind() == types.JSONArray {
			dst = append(dst, side[1:]...)
		} else {
			dst = types.AppendJSONElement(dst, side)
		}
	}
	return dst, nil
}

// jsonWithout deletes by a key, an array of keys or a position. A key also deletes the strings that equal it.
func jsonWithout(by types.Kind) func([]byte, *call, int) ([]byte, error) {
	return func(dst []byte, c *call, row int) ([]byte, error) {
		j, position := c.json(0, row), -1
		switch {
		case j.IsScalar():
			return nil, errDeleteFromScalar
		case by == types.Int4 && j.Kind() == types.JSONObject:
			return nil, errDeleteByPosition
		case by == types.Int4:
			position = fromEitherEnd(j, int(c.args[1].ints[row]))
		}
		named := func(key string) bool {
			return by == types.Text && key == c.args[1].texts[row] ||
				by == types.Array && findElement(textArray.Elements(c.args[1].texts[row]), textValue(key)) > 0
		}
		dst = append(dst, j[0])
		for key, value := range j.Members() {
			if !named(key) {
				dst = types.AppendJSONMember(dst, key, value)
			}
		}
		for i, element := range j.Elements() {
			if i != position && (element.Kind() != types.JSONString || !named(element.Scalar())) {
				dst = types.AppendJSONElement(dst, element)
			}
		}
		return dst, nil
	}
}

func fromEitherEnd(array types.JSON, position int) int {
	if position < 0 {
		return position + array.Len()
	}
	return position
}

// A jsonEditor rebuilds a value from the inside out, in a buffer for each depth.
type jsonEditor struct {
	buffers [][]byte
	// replacement goes at the end of the path. If it is empty, what is there is deleted.
	replacement types.JSON
	create      bool
}

func (e *jsonEditor) begin(j types.JSON, depth int) []byte {
	for len(e.buffers) <= depth {
		e.buffers = append(e.buffers, nil)
	}
	return append(e.buffers[depth][:0], j[0])
}

func (e *jsonEditor) end(built []byte, depth int) types.JSON {
	e.buffers[depth] = built
	return types.JSON(view(built))
}

func (e *jsonEditor) withoutNulls(j types.JSON, depth int) types.JSON {
	if j.IsScalar() {
		return j
	}
	built := e.begin(j, depth)
	for key, value := range j.Members() {
		if value.Kind() != types.JSONNull {
			built = types.AppendJSONMember(built, key, e.withoutNulls(value, depth+1))
		}
	}
	for _, element := range j.Elements() {
		built = types.AppendJSONElement(built, e.withoutNulls(element, depth+1))
	}
	return e.end(built, depth)
}

func (e *jsonEditor) appendEdited(dst []byte, c *call, row int) ([]byte, error) {
	j, path := c.json(0, row), textArray.Elements(c.args[1].texts[row])
	e.replacement = types.JSON(c.textOr(2, row, ""))
	e.create = len(c.args) == 3 || len(c.args) == 4 && c.args[3].bools[row]
	switch {
	case j.IsScalar() && e.replacement == "":
		return nil, errDeleteInScalar
	case j.IsScalar():
		return nil, errSetInScalar
	case !path.More(), !e.create && j.Len() == 0:
		return append(dst, j...), nil
	}
	edited, err := e.edit(j, path, 0)
	return append(dst, edited...), err
}

// edit returns j with the change made at the end of path, or nothing if j itself is deleted.
func (e *jsonEditor) edit(j types.JSON, path types.Elements, depth int) (types.JSON, error) {
	if !path.More() {
		return e.replacement, nil
	}
	switch step := path.Next(); {
	case step.Null:
		return "", sql.Errorf(sql.NullValueNotAllowed, "path element at position %d is null", depth+1)
	case j.Kind() == types.JSONObject:
		return e.editObject(j, step.Text, path, depth)
	case j.Kind() == types.JSONArray:
		position, ok := pathPosition(step.Text)
		if !ok {
			return "", sql.Errorf(sql.InvalidTextRepresentation, "path element at position %d is not an integer: %q", depth+1, step.Text)
		}
		return e.editArray(j, fromEitherEnd(j, position), path, depth)
	default:
		return j, nil
	}
}

func (e *jsonEditor) editObject(j types.JSON, wanted string, rest types.Elements, depth int) (_ types.JSON, err error) {
	built, missing := e.begin(j, depth), true
	for key, value := range j.Members() {
		if key == wanted {
			if value, err = e.edit(value, rest, depth+1); err != nil {
				return "", err
			}
			missing = false
		}
		if value != "" {
			built = types.AppendJSONMember(built, key, value)
		}
	}
	if missing && e.create && !rest.More() {
		built = types.SortJSONObject(types.AppendJSONMember(built, wanted, e.replacement), 0)
	}
	return e.end(built, depth), nil
}

func (e *jsonEditor) editArray(j types.JSON, position int, rest types.Elements, depth int) (_ types.JSON, err error) {
	built, adds := e.begin(j, depth), e.create && !rest.More()
	if adds && position < 0 {
		built = types.AppendJSONElement(built, e.replacement)
	}
	for i, element := range j.Elements() {
		if i == position {
			if element, err = e.edit(element, rest, depth+1); err != nil {
				return "", err
			}
		}
		if element != "" {
			built = types.AppendJSONElement(built, element)
		}
	}
	if adds && position >= j.Len() {
		built = types.AppendJSONElement(built, e.replacement)
	}
	return e.end(built, depth), nil
}
