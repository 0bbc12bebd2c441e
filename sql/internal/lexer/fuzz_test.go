package lexer

import "testing"

// FuzzLexer checks that any text gives an error inside it, or tokens that lie in order and read the same alone.
func FuzzLexer(f *testing.F) {
	for _, seed := range []string{
		`SELECT a."B c", 'it''s', E'\n\u00e9', $x$ $ $x$, $1::int, 1.5e-3 /* a /* b */ */ FROM t; -- c`,
		"select U&'\\0061' 'a'\n'b', x'1f', 0x1_f, a<=>b, a+-b, (([1:2])", `"open`, "\xff\x00", "1e", "$a$",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := New(text)
		for end := 0; err == nil && l.More(); {
			var c *Cursor
			if c, err = l.Statement(); err != nil {
				break
			}
			for _, token := range c.tokens[:len(c.tokens)-1] {
				if token.Pos <= end || token.end < token.Pos || token.end > len(text) {
					t.Fatalf("%+v does not lie between %d and %d", token, end, len(text))
				}
				end = token.end
				checkAlone(t, text[token.Pos-1:end], token)
			}
		}
		if err != nil && (err.Pos < 0 || err.Pos > len(text)+1) {
			t.Fatalf("%v is at %d, outside the text", err, err.Pos)
		}
	})
}

func checkAlone(t *testing.T, text string, want Token) {
	l, err := New(text)
	if err != nil {
		t.Fatalf("%q alone: %v", text, err)
	}
	c, err := l.Statement()
	if err != nil {
		t.Fatalf("%q alone: %v", text, err)
	}
	if got := c.Peek(); want.Kind != Punct && (got.Kind != want.Kind || got.Text != want.Text) {
		t.Fatalf("%q alone is %+v, want %+v", text, got, want)
	}
}
