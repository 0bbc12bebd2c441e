package scalar

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// The operators that SQL spells with words. Every other operator's Op is its symbol, such as "+", "<>" or "||".
//
// Call also takes these names for special syntax:
//
//	x AT TIME ZONE z                    timezone(z, x)
//	EXTRACT(f FROM x)                   extract('f', x)
//	POSITION(a IN b)                    position(b, a)
//	SUBSTRING(s FROM i FOR n)           substring(s, i, n)
//	TRIM(LEADING c FROM s)              ltrim(s, c), and likewise rtrim and btrim
//	CURRENT_TIMESTAMP, CURRENT_DATE     current_timestamp(), current_date()
//	LOCALTIMESTAMP                      localtimestamp()
const (
	OpNot           Op = "not"
	OpIsNull        Op = "is_null"
	OpIsNotNull     Op = "is_not_null"
	OpIsTrue        Op = "is_true"
	OpIsNotTrue     Op = "is_not_true"
	OpIsFalse       Op = "is_false"
	OpIsNotFalse    Op = "is_not_false"
	OpIsDistinct    Op = "is_distinct_from"
	OpIsNotDistinct Op = "is_not_distinct_from"
	// OpLike and its kin take the text, the pattern and, optionally, the ESCAPE character.
	OpLike     Op = "like"
	OpNotLike  Op = "not_like"
	OpILike    Op = "ilike"
	OpNotILike Op = "not_ilike"
)

// A Signature is one overload of a function or an operator.
type Signature struct {
	Name   Op
	Args   []types.Kind
	Result types.Kind
	// Variadic means that the last argument may repeat.
	Variadic bool
	// Volatile means that the same arguments may give another result at another time.
	Volatile bool

	infallible bool
	refusal    string
}

// Signatures lists every overload that a call can resolve to. The caller must not change their Args.
func Signatures() []Signature {
	var all []Signature
	for _, section := range functions {
		for _, e := range section.entries {
			if e.traits&refused == 0 {
				all = append(all, e.signatures()...)
			}
		}
	}
	return all
}

// Signature returns the overload that e calls, or false if e is not a call of one.
func (e Expr) Signature() (Signature, bool) {
	for _, s := range overloads[string(e.Op)] {
		if fits(e.Type, s.Result) && s.refusal == "" && s.takes(len(e.Args)) && s.count(e.Args, fits) == len(e.Args) {
			return s, true
		}
	}
	return Signature{}, false
}

func (s Signature) takes(count int) bool {
	return count == len(s.Args) || s.Variadic && count > len(s.Args)
}

func (s Signature) arg(i int) types.Kind { return s.Args[min(i, len(s.Args)-1)] }

type trait uint8

const (
	infallible trait = 1 << iota
	volatile
	variadic
	// refused marks an overload that PostgreSQL has and we lack. It takes part in resolution,
	// so that a call cannot slip to another overload. Its description is the hint.
	refused
)

// An entry is a row of the registry: overloads that differ only in the kind that stands for kindT.
type entry struct {
	// names holds the Op and then its aliases, separated by spaces.
	names       string
	over        kinds
	args        kinds
	result      types.Kind
	traits      trait
	description string
}

type section struct {
	title   string
	entries []entry
}

type kinds = []types.Kind

const (
	// kindT stands for each of an entry's kinds in turn.
	kindT = types.Kind(255)
	// optional stands among an entry's arguments before those that a call may leave out.
	optional = types.Kind(254)
)

func (e entry) signatures() []Signature {
	over := e.over
	if over == nil {
		over = kinds{kindT}
	}
	if at := slices.Index(e.args, optional); at >= 0 {
		e.args = slices.Concat(e.args[:at], e.args[at+1:])
		var all []Signature
		for shorter := e; at < len(e.args); at++ {
			shorter.args, shorter.traits = e.args[:at], e.traits&^variadic
			all = append(all, shorter.signatures()...)
		}
		return append(all, e.signatures()...)
	}
	var all []Signature
	for _, kind := range over {
		filled := append(slices.Clone(e.args), e.result)
		for i := range filled {
			if filled[i] == kindT {
				filled[i] = kind
			}
		}
		s := Signature{
			Name: Op(strings.Fields(e.names)[0]), Args: filled[:len(e.args)], Result: filled[len(e.args)],
			Variadic: e.traits&variadic != 0, Volatile: e.traits&volatile != 0, infallible: e.traits&infallible != 0,
		}
		if e.traits&refused != 0 {
			s.refusal = e.description
		}
		all = append(all, s)
	}
	return all
}

// overloads holds the signatures under every name and alias.
var overloads = index(functions...)

func index(sections ...section) map[string][]Signature {
	byName := map[string][]Signature{}
	for _, section := range sections {
		for _, e := range section.entries {
			for name := range strings.FieldsSeq(e.names) {
				byName[name] = append(byName[name], e.signatures()...)
			}
		}
	}
	return byName
}
