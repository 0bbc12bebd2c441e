package rowcode_test

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/types"
)

// Each list is in PostgreSQL's order.
var ascending = map[string]string{
	"numeric[]": "{} < {-1,5} < {1} = {1.00} < {1,0} < {1,NULL} = {1.0,NULL} < {2} < {NULL}",
	"bytea[]":   `{""} < {"",a} < {"\\x00"} < {"\\x0000"} < {a}`,
	"row(a double precision, b interval[], c boolean)": `(-0,{},f) = (0,{},f) < (0,{},t) < (0,{1day},) = (0,{24h},) < (0,,f) < (NaN,,) < (,,)`,
	"jsonb": `[] < null < "" < "aa" < "b" < -10 < -1.5 < -1 < -0.5 < 0 = -0.0 < 0.05 < 1 = 1.0 < 9 < 1e1 < false < true < ` +
		`[null] < [1] = [1.0] < [[]] < [0,0] < {} < {"aa":1} < {"b":1} < {"b":2} < {"b":1,"aa":1} < {"c":1,"d":1}`,
}

func TestKeysOfNestedValues(t *testing.T) {
	for name, list := range ascending {
		var of types.Type
		if err := of.UnmarshalText([]byte(name)); err != nil {
			t.Fatal(err)
		}
		cols, words, ranks := []*batch.Vector{batch.NewVector(of)}, strings.Fields(list), []int{}
		for i := 0; i < len(words); i += 2 {
			v, err := types.Parse(of, words[i])
			if err != nil {
				t.Fatal(err)
			}
			cols[0].AppendValue(v)
			ranks = append(ranks, strings.Count(strings.Join(words[:i], ""), "<"))
		}
		for i := range ranks {
			if rest := rowcode.SkipKey(append(rowcode.AppendKey(nil, cols, i), "rest"...), []types.Type{of}); string(rest) != "rest" {
				t.Errorf("skipping the key of %s leaves %q", words[2*i], rest)
			}
			for j := range ranks {
				want := cmp.Compare(ranks[i], ranks[j])
				byKey := bytes.Compare(rowcode.AppendKey(nil, cols, i), rowcode.AppendKey(nil, cols, j))
				descending := bytes.Compare(rowcode.AppendOrdered(nil, cols[0], i, true, true), rowcode.AppendOrdered(nil, cols[0], j, true, true))
				if byValue := types.Compare(of, cols[0].Value(i), cols[0].Value(j)); byKey != want || descending != -want || byValue != want {
					t.Errorf("%s and %s compare as %d, %d and %d; want %d", words[2*i], words[2*j], byKey, -descending, byValue, want)
				}
			}
		}
	}
}
