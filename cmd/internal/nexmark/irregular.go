package nexmark

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A roughener rewrites the market's lines as an untidy producer would send them. Each line has its keys in an order of its
// own, and random spaces. Of the texts, one in four has escapes, one in twenty is null, and one in fifty is left out.
type roughener struct {
	rng  *rand.Rand
	line []byte
}

var (
	spaces  = []string{"", "", " ", "  ", "\t"}
	escapes = []string{`\"`, `\\`, `\/`, `\n`, `\t`, `\u00e9`, `é`, `\ud83d\ude00`}
	// A null in these would be rejected, or would have no one answer.
	times = []string{"ts", "expires"}
)

// roughen returns a line that is valid until the next call. It relies on the market's texts having no quotes.
func (r *roughener) roughen(tidy []byte) []byte {
	members := bytes.Split(tidy[len(`{"`):len(tidy)-len(`}`)], []byte(`,"`))
	r.rng.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	r.line = r.line[:0]
	opener := '{'
	for _, member := range members {
		key, value, _ := bytes.Cut(member, []byte(`":`))
		if value[0] == '"' && !slices.Contains(times, string(key)) {
			if value = r.text(value); value == nil {
				continue
			}
		}
		r.line = fmt.Appendf(r.line, `%c%s"%s"%s:%s%s%s`, opener, r.space(), key, r.space(), r.space(), value, r.space())
		opener = ','
	}
	r.line = append(r.line, '}')
	return r.line
}

func (r *roughener) space() string { return pick(r.rng, spaces) }

// text returns nil for a member that is to be left out.
func (r *roughener) text(quoted []byte) []byte {
	switch percent := r.rng.IntN(100); {
	case percent < 2:
		return nil
	case percent < 7:
		return []byte("null")
	case percent < 32:
		at := 1 + r.rng.IntN(len(quoted)-1)
		return slices.Concat(quoted[:at], []byte(pick(r.rng, escapes)), quoted[at:])
	default:
		return quoted
	}
}
