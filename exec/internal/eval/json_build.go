package eval

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	errOddArguments = sql.Errorf(sql.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of jsonb_build_object() must consist of alternating keys and values.")
	errNestedKey = sql.Errorf(sql.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
)

// jsonBuildKernel finds the functions that make a jsonb of values of any type. They look at NULLs themselves.
func jsonBuildKernel(e scalar.Expr) kernel {
	b := &jsonBuilder{args: argumentsOf(e), zone: zoneOf(e)}
	switch e.Op {
	case "to_jsonb":
		return given(1, building(func(dst []byte, c *call, row int) ([]byte, error) {
			return b.zone.AppendJSON(dst, b.args[0].Type, b.args[0].at(c, row)), nil
		}))
	case "jsonb_build_array":
		return building(b.appendArray)
	case "jsonb_build_object":
		return building(b.appendObject)
	default:
		return nil
	}
}

type jsonBuilder struct {
	args       []argument
	zone       types.Zone
	key, value []byte
}

// convert returns an argument as JSON, which lasts until the next call.
func (b *jsonBuilder) convert(c *call, arg, row int) types.JSON {
	b.value = b.zone.AppendJSON(b.value[:0], b.args[arg].Type, b.args[arg].at(c, row))
	return types.JSON(view(b.value))
}

func (b *jsonBuilder) appendArray(dst []byte, c *call, row int) ([]byte, error) {
	limit := len(dst) + maxTextBytes
	dst = append(dst, byte(types.JSONArray))
	for i := 0; i < len(b.args) && len(dst) <= limit; i++ {
		dst = types.AppendJSONElement(dst, b.convert(c, i, row))
	}
	return dst, nil
}

func (b *jsonBuilder) appendObject(dst []byte, c *call, row int) ([]byte, error) {
	if len(b.args)%2 != 0 {
		return nil, errOddArguments
	}
	start := len(dst)
	dst = append(dst, byte(types.JSONObject))
	for i := 0; i < len(b.args); i += 2 {
		switch arg := &b.args[i]; {
		case !c.args[i].valid.has(row):
			return nil, sql.Errorf(sql.InvalidParameterValue, "argument %d: key must not be null", i+1)
		case arg.Kind == types.Array || arg.Kind == types.Row || arg.Kind == types.JSONB:
			return nil, errNestedKey
		case len(dst)-start > maxTextBytes:
			return nil, errTextTooLong
		case arg.Layout() == types.FloatLayout: // A key keeps the exponent that a JSON number loses.
			b.key = types.AppendText(b.key[:0], arg.Type, arg.at(c, row))
		default:
			b.key = b.convert(c, i, row).AppendUnquoted(b.key[:0])
		}
		dst = types.AppendJSONMember(dst, view(b.key), b.convert(c, i+1, row))
	}
	return types.SortJSONObject(dst, start), nil
}
