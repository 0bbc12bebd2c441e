package jobgraph

import (
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Phase is an aggregate's part in the work.
type Phase string

const (
	// Complete turns rows into results.
	Complete Phase = "complete"
	// Partial runs before the exchange and saves no state. It emits the keys, then one column of packed accumulators.
	Partial Phase = "partial"
	// Final merges what Partial emits into results.
	Final Phase = "final"
)

// An Aggregate groups rows. Unless it is Partial, it emits the keys, then one result for each call.
type Aggregate struct {
	Phase Phase `json:"phase"`
	Keys  []int `json:"keys,omitempty"`
	// Packed is the column of a Final's input that holds the accumulators.
	Packed int `json:"packed,omitempty"`
	// Calls and ArgTypes are the same in a Partial and its Final, and refer to the Partial's input.
	Calls []scalar.Aggregate `json:"calls,omitempty"`
	// ArgTypes holds the type of each call's first argument, and is Unknown for count(*).
	ArgTypes []types.Type `json:"arg_types,omitempty"`
	// Retracts reports that the rows being aggregated can be retracted.
	Retracts bool `json:"retracts,omitempty"`
	// Closing is set if a watermark ends each group.
	Closing *Closing `json:"closing,omitempty"`
	// Once emits each group only when it closes, or else when the input ends. Otherwise results are updated.
	Once bool `json:"once,omitempty"`
}

// CanSplit reports whether a Partial phase can compute some of every call.
func (a *Aggregate) CanSplit() bool {
	for i, call := range a.Calls {
		counts := call.Func == "count" || call.Func == "approx_count_distinct"
		if a.KeepsValues(i) && !counts || isExtreme(call) && a.ArgTypes[i].Layout() == types.BytesLayout {
			return false
		}
	}
	return true
}

// KeepsValues reports whether the state of Calls[i] grows with the number of distinct values in a group.
func (a *Aggregate) KeepsValues(i int) bool {
	call := a.Calls[i]
	if isExtreme(call) {
		return a.Retracts && a.ArgTypes[i].Kind != types.Bool
	}
	switch call.Func {
	case "bool_and", "bool_or", "bit_and", "bit_or":
		return false
	case "approx_count_distinct":
		return a.Retracts
	case "string_agg", "array_agg", "jsonb_agg":
		return true
	default:
		return call.Distinct || scalar.IsOrderedSet(call.Func)
	}
}

func isExtreme(call scalar.Aggregate) bool {
	return call.Func == "min" || call.Func == "max" || call.Func == "any_value"
}

// Closing says that a group is final, and its state freed, once the watermark reaches Keys[Key] plus After.
type Closing struct {
	Key   int   `json:"key"`
	After int64 `json:"after,omitempty"`
}

// At returns the watermark that closes the group whose key has the given value.
func (c *Closing) At(key int64) int64 { return key + c.After }
