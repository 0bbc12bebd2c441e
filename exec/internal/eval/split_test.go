package eval

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestFieldAgreesWithSplit(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"/", "/", ".", "0", "¯", "a", "long text"}
	for range 2000 {
		var text string
		for range random.IntN(20) {
			text += pieces[random.IntN(len(pieces))]
		}
		fields := strings.Split(text, "/")
		for n := -1; n <= len(fields); n++ {
			got, found := field(text, "/", int64(n))
			if exists := n >= 0 && n < len(fields); found != exists || found && got != fields[n] {
				t.Fatalf("field %d of %q is %q, %v", n, text, got, found)
			}
		}
	}
}
