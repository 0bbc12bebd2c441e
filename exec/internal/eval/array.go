package eval

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	textType, integerType = types.Of(types.Text), types.Of(types.Int4)

	errNullStart      = sql.Errorf(sql.NullValueNotAllowed, "initial position must not be null")
	errSubscriptRange = sql.Errorf(sql.NumericValueOutOfRange, "integer out of range")
)

// arrayKernel finds the functions of arrays. They look at NULL arguments themselves.
func arrayKernel(e scalar.Expr) kernel {
	args := argumentsOf(e)
	switch {
	case e.Op == "string_to_array":
		return building(stringToArray)
	case e.Op == "array_prepend", e.Op == "||" && e.Type.Kind == types.Array:
		return joinArrays(args)
	case len(args) == 0 || args[0].Kind != types.Array:
		return nil
	}
	switch e.Op {
	case "array_append", "array_cat":
		return joinArrays(args)
	case "cardinality":
		return given(1, total(func(array string) int64 { return countElements(args[0].Type, array) }))
	case "array_length", "array_lower":
		return given(2, arrayBound(args[0].Type, e.Op == "array_lower"))
	case "array_position":
		return given(1, arrayPosition(args))
	case "array_positions":
		return given(1, arrayPositions(args))
	case "array_subscripts":
		return given(3, arraySubscripts(args[0].Type))
	case "array_remove", "array_replace":
		return given(1, arrayReplace(args))
	case "array_to_string":
		return given(2, arrayToString(args[0].Type, zoneOf(e)))
	case "@>", "&&":
		return given(2, arrayContains(args[0].Type, e.Op == "&&"))
	case "<@":
		return given(2, swapped(arrayContains(args[0].Type, false)))
	default:
		return nil
	}
}

func countElements(t types.Type, array string) int64 {
	elements := t.Elements(array)
	return int64(elements.Len())
}

func arrayBound(t types.Type, lower bool) kernel {
	return binary(func(array string, dimension int64) (int64, error) {
		switch {
		case dimension != 1 || array == "":
			return 0, errNull
		case lower:
			return 1, nil
		default:
			return countElements(t, array), nil
		}
	})
}

// joinArrays joins arrays and elements. A NULL array counts as empty, but two make a NULL.
func joinArrays(args []argument) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		err := error(errNull)
		for i := range args {
			switch value := args[i].at(c, row); {
			case args[i].Kind != types.Array:
				dst, err = types.AppendElement(dst, args[i].Type, value), nil
			case !value.Null:
				dst, err = append(dst, value.Text...), nil
			}
		}
		return dst, err
	})
}

func sameValue(t types.Type, a, b types.Value) bool {
	return a.Null == b.Null && (a.Null || types.Compare(t, a, b) == 0)
}

// findElement returns the position, counted from 1, of the first element that is not distinct from wanted, or 0.
func findElement(elements types.Elements, wanted types.Value) int64 {
	for position := int64(1); elements.More(); position++ {
		if t := elements.Type(); sameValue(t, elements.Next(), wanted) {
			return position
		}
	}
	return 0
}

func arrayPosition(args []argument) kernel {
	return each(func(c *call, row int) (int64, error) {
		elements, wanted := args[0].elements(c, row), args[1].at(c, row)
		if len(args) == 3 && !c.args[2].valid.has(row) {
			if wanted.Null && findElement(elements, wanted) == 0 || !elements.More() {
				return 0, errNull
			}
			return 0, errNullStart
		}
		skipped := max(c.intOr(2, row, 1)-1, 0)
		elements.Skip(int(skipped))
		if position := findElement(elements, wanted); position > 0 {
			return skipped + position, nil
		}
		return 0, errNull
	})
}

func arrayPositions(args []argument) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		elements, wanted := args[0].elements(c, row), args[1].at(c, row)
		for position := int64(1); elements.More(); position++ {
			if sameValue(args[1].Type, elements.Next(), wanted) {
				dst = types.AppendElement(dst, integerType, types.Value{Int: position})
			}
		}
		return dst, nil
	})
}

// arrayReplace removes the elements that it finds, if there is no third argument to put in their place.
func arrayReplace(args []argument) kernel {
	t := args[1].Type
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		wanted, limit := args[1].at(c, row), len(dst)+maxTextBytes
		for elements := args[0].elements(c, row); elements.More() && len(dst) <= limit; {
			if element := elements.Next(); !sameValue(t, element, wanted) {
				dst = types.AppendElement(dst, t, element)
			} else if len(args) == 3 {
				dst = types.AppendElement(dst, t, args[2].at(c, row))
			}
		}
		return dst, nil
	})
}

// arrayContains tests that the first array has every element of the second, or any. A NULL is in no array.
func arrayContains(t types.Type, anyWillDo bool) kernel {
	return total2(func(whole, part string) bool {
		for elements := t.Elements(part); elements.More(); {
			wanted := elements.Next()
			if found := !wanted.Null && findElement(t.Elements(whole), wanted) > 0; found == anyWillDo {
				return found
			}
		}
		return !anyWillDo
	})
}

func arrayToString(t types.Type, zone types.Zone) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		showsNulls, separator, limit := len(c.args) == 3 && c.args[2].valid.has(row), "", len(dst)+maxTextBytes
		for elements := t.Elements(c.args[0].texts[row]); elements.More() && len(dst) <= limit; {
			switch element := elements.Next(); {
			case !element.Null:
				dst = zone.AppendText(append(dst, separator...), t.Elem(), element)
			case showsNulls:
				dst = append(append(dst, separator...), c.args[2].texts[row]...)
			default:
				continue
			}
			separator = c.args[1].texts[row]
		}
		return dst, nil
	})
}

func stringToArray(dst []byte, c *call, row int) ([]byte, error) {
	if !c.args[0].valid.has(row) {
		return nil, errNull
	}
	add := func(piece string) {
		null := len(c.args) == 3 && c.args[2].valid.has(row) && piece == c.args[2].texts[row]
		dst = types.AppendElement(dst, textType, types.Value{Text: piece, Null: null})
	}
	switch s, delimiter := c.args[0].texts[row], c.textOr(1, row, ""); {
	case s == "":
	case delimiter == "" && c.args[1].valid.has(row):
		add(s)
	default:
		for piece := range strings.SplitSeq(s, delimiter) {
			add(piece)
		}
	}
	return dst, nil
}
