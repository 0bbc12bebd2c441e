package lexer

// A Kind is a class of token.
type Kind uint8

// The kinds of token.
const (
	// End closes a statement. It stands for a semicolon, or for the end of the text.
	End Kind = iota
	// Word is a keyword or an unquoted name, in lower case.
	Word
	// QuotedName is a name from between double quotes or backticks.
	QuotedName
	// String is the decoded value of a string of any style.
	String
	// Integer is decimal digits.
	Integer
	// Decimal is a number with a point or an exponent.
	Decimal
	// Param is the digits of $n, for an n from 1 to MaxParam.
	Param
	// Operator is a run of operator characters. != is given as <>.
	Operator
	// Punct is ::, :=, => or any other single character.
	Punct
)

// A Token is one unit of a statement.
type Token struct {
	Text string
	// Pos is the 1-based byte offset of the token in the whole text.
	Pos int
	// end is the 0-based offset just past the token.
	end int
	// Span is, for an opening parenthesis, how many tokens later it closes, or 0 if it never does.
	Span int32
	Kind Kind
}

// Is reports whether t is the given keyword, operator or punctuation.
func (t *Token) Is(text string) bool {
	return t.Text == text && (t.Kind == Word || t.Kind == Punct || t.Kind == Operator)
}

// In reports whether t is a keyword of set.
func (t *Token) In(set WordSet) bool { return t.Kind == Word && set[t.Text] }

// IsNumber reports whether t is an Integer or a Decimal.
func (t *Token) IsNumber() bool { return t.Kind == Integer || t.Kind == Decimal }

// IsLabel reports whether t is a name where even a reserved word is one: after AS or a dot.
func (t *Token) IsLabel() bool { return t.Kind == Word || t.Kind == QuotedName }

// IsBareLabel reports whether t can be a column's alias with no AS before it.
func (t *Token) IsBareLabel() bool { return t.IsLabel() && !t.In(needsAS) }

// IsFunctionName reports whether t can name a function or a type.
func (t *Token) IsFunctionName() bool { return t.IsLabel() && !t.In(reserved) }

// IsName reports whether t can name a column or a table.
func (t *Token) IsName() bool { return t.IsFunctionName() && !t.In(functionOnly) }
