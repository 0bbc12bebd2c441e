package eval

import (
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var textArray, _ = types.ArrayOf(textType)

// jsonKernel finds the functions whose first argument is a jsonb, and that give NULL for a NULL.
func jsonKernel(e scalar.Expr) kernel {
	if len(e.Args) == 0 || e.Args[0].Type.Kind != types.JSONB {
		return nil
	}
	switch e.Op {
	case "->", "#>", "jsonb_extract_path":
		find := jsonFinder(e)
		return each(func(c *call, row int) (string, error) {
			found, ok := find(c, row)
			return orNull(string(found), ok)
		})
	case "->>", "#>>", "jsonb_extract_path_text":
		return findJSONText(jsonFinder(e))
	case "@>":
		return total2(jsonContains)
	case "<@":
		return swapped(total2(jsonContains))
	case "?":
		return total2(jsonHasKey)
	case "?|", "?&":
		return jsonHasKeys(e.Op == "?|")
	case "jsonb_typeof":
		return total(func(j string) string { return types.JSON(j).Kind().String() })
	case "jsonb_array_length":
		return unary(jsonArrayLength)
	case "jsonb_pretty":
		return building(appendPretty)
	default:
		return jsonEditKernel(e)
	}
}

func (c *call) json(arg, row int) types.JSON { return types.JSON(c.args[arg].texts[row]) }

// A finder returns the part of its first argument that the others name.
type finder func(c *call, row int) (types.JSON, bool)

func jsonFinder(e scalar.Expr) finder {
	switch {
	case e.Args[1].Type.Kind == types.Int4:
		return findByPosition
	case e.Args[1].Type.Kind == types.Array:
		return findByPath
	case e.Op == "->" || e.Op == "->>":
		return func(c *call, row int) (types.JSON, bool) { return c.json(0, row).Get(c.args[1].texts[row]) }
	default:
		return findByArguments
	}
}

// findByPosition takes a scalar for an array of one element, as PostgreSQL does.
func findByPosition(c *call, row int) (types.JSON, bool) {
	j, position := c.json(0, row), c.args[1].ints[row]
	if j.IsScalar() {
		return j, position == 0 || position == -1
	}
	return j.At(int(position))
}

func findByPath(c *call, row int) (types.JSON, bool) {
	j, ok := c.json(0, row), true
	for path := textArray.Elements(c.args[1].texts[row]); ok && path.More(); {
		step := path.Next()
		j, ok = jsonStep(j, step.Text)
		ok = ok && !step.Null
	}
	return j, ok
}

func findByArguments(c *call, row int) (types.JSON, bool) {
	j, ok := c.json(0, row), true
	for i := 1; ok && i < len(c.args); i++ {
		j, ok = jsonStep(j, c.args[i].texts[row])
	}
	return j, ok
}

// jsonStep follows one step of a path: a key in an object, or a number in an array.
func jsonStep(j types.JSON, step string) (types.JSON, bool) {
	if j.Kind() != types.JSONArray {
		return j.Get(step)
	}
	if position, ok := pathPosition(step); ok {
		return j.At(position)
	}
	return "", false
}

func pathPosition(step string) (int, bool) {
	if step == "" || !isDigit(step[len(step)-1]) {
		return 0, false // This spares strconv allocating an error.
	}
	position, err := strconv.ParseInt(strings.TrimLeft(step, blanks), 10, 32)
	return int(position), err == nil
}

func findJSONText(find finder) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		if found, ok := find(c, row); ok && found.Kind() != types.JSONNull {
			return found.AppendUnquoted(dst), nil
		}
		return nil, errNull
	})
}

func appendPretty(dst []byte, c *call, row int) ([]byte, error) {
	if indentation(c.json(0, row), 0) > maxTextBytes {
		return nil, errTextTooLong
	}
	return c.json(0, row).AppendPretty(dst), nil
}

// indentation counts the spaces that start the lines of j. Deep nesting makes them far more than j's own size.
func indentation(j types.JSON, depth int) int {
	spaces := 4 * depth
	for _, element := range j.Elements() {
		spaces += indentation(element, depth+1)
	}
	for _, value := range j.Members() {
		spaces += indentation(value, depth+1)
	}
	return spaces
}

var (
	errLengthOfScalar = sql.Errorf(sql.InvalidParameterValue, "cannot get array length of a scalar")
	errLengthOfObject = sql.Errorf(sql.InvalidParameterValue, "cannot get array length of a non-array")
)

func jsonArrayLength(encoded string) (int64, error) {
	switch j := types.JSON(encoded); j.Kind() {
	case types.JSONArray:
		return int64(j.Len()), nil
	case types.JSONObject:
		return 0, errLengthOfObject
	default:
		return 0, errLengthOfScalar
	}
}

// jsonContains lets an array contain a bare scalar, which holds only at the top level.
func jsonContains(encodedWhole, encodedPart string) bool {
	whole, part := types.JSON(encodedWhole), types.JSON(encodedPart)
	return containsJSON(whole, part) || part.IsScalar() && anyElementContains(whole, part)
}

func containsJSON(whole, part types.JSON) bool {
	switch {
	case whole.Kind() != part.Kind():
		return false
	case part.IsScalar():
		return whole == part || part.Kind() == types.JSONNumber && whole.Cmp(part) == 0
	}
	for key, wanted := range part.Members() {
		if value, ok := whole.Get(key); !ok || !containsJSON(value, wanted) {
			return false
		}
	}
	for _, wanted := range part.Elements() {
		if !anyElementContains(whole, wanted) {
			return false
		}
	}
	return true
}

func anyElementContains(array, part types.JSON) bool {
	for _, element := range array.Elements() {
		if containsJSON(element, part) {
			return true
		}
	}
	return false
}

func isJSONString(j types.JSON, text string) bool {
	return j.Kind() == types.JSONString && j.Scalar() == text
}

func jsonHasKey(encoded, key string) bool {
	j := types.JSON(encoded)
	for _, element := range j.Elements() {
		if isJSONString(element, key) {
			return true
		}
	}
	_, found := j.Get(key)
	return found || isJSONString(j, key)
}

func jsonHasKeys(anyWillDo bool) kernel {
	return total2(func(j, list string) bool {
		for keys := textArray.Elements(list); keys.More(); {
			if key := keys.Next(); !key.Null && jsonHasKey(j, key.Text) == anyWillDo {
				return anyWillDo
			}
		}
		return !anyWillDo
	})
}
