// Package slt runs SQL scripts in sqllogictest form through the PostgreSQL wire.
//
// A script is a list of records with blank lines between them. A line that starts with # before a record is a comment.
//
//	statement ok                   The SQL on the next lines succeeds. After "----" may come the input of COPY.
//	statement count N              It succeeds, and its command tag counts N rows.
//	statement error (CODE) REGEXP  It fails with that SQLSTATE. The pattern, if any, is sought in "message DETAIL: … HINT: …".
//	query TT [MODE…]               It returns one column for each letter, and the rows after "----".
//	file NAME [quoted]             The next lines become the file $DIR/NAME. Quoted lines are Go strings, with no newline added.
//	restart                        The server stops and starts again.
//	oracle postgres                PostgreSQL passes this script too, with a view for each streaming query.
//
// A row is its values in text form with spaces between them. NULL is NULL, and the empty string is (empty).
// The modes of a query are:
//
//	rowsort   The rows are sorted as text.
//	colnames  The first line gives each column as name:type.
//	match     Each expected line is a pattern, found in the output after the one before it.
//
// These lines may come directly before a statement or a query:
//
//	notice REGEXP    It raises such a notice. With "none" for the pattern, it raises no notice.
//	position N       Its error points at character N.
//	same session     The runner does not restart the server before it.
//	skipif postgres  It is left out when PostgreSQL runs the script.
//
// $DIR stands for a temporary folder, in SQL and in results.
package slt

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const separator = "----"

// A Script is a parsed file. It may be run many times at once.
type Script struct {
	// PostgresAgrees reports that the script has the record "oracle postgres".
	PostgresAgrees bool

	path    string
	lines   []string
	records []*record
}

type recordKind int

const (
	statementRecord recordKind = iota
	queryRecord
	fileRecord
	restartRecord
	oracleRecord
)

type record struct {
	kind recordKind
	// line is where the record's header is, and end is its last line. Both count from 1.
	line, end int
	// text is the SQL, or a file's content.
	text string
	// tail holds the lines after the separator.
	tail     []string
	fileName string

	count    *int64
	code     string
	message  *regexp.Regexp
	position int
	notices  []*regexp.Regexp
	noNotice bool

	columns                  int
	rowsort, colnames, match bool

	sameSession, skipPostgres bool
}

// Load parses the script at path.
func Load(path string) (*Script, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &Script{path: path, lines: strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")}
	for start := 0; start < len(s.lines); start++ {
		if line := s.lines[start]; line == "" || line[0] == '#' {
			continue
		}
		end := start
		for end < len(s.lines) && s.lines[end] != "" {
			end++
		}
		r := &record{line: start + 1, end: end}
		if err := r.parse(s.lines[start:end]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, r.line, err)
		}
		s.PostgresAgrees = s.PostgresAgrees || r.kind == oracleRecord
		s.records = append(s.records, r)
		start = end
	}
	return s, nil
}

func (r *record) parse(lines []string) error {
	for ; len(lines) > 0; r.line, lines = r.line+1, lines[1:] {
		word, rest, _ := strings.Cut(lines[0], " ")
		var err error
		switch {
		case word == "statement":
			return errors.Join(r.parseStatement(rest), r.parseSQL(lines[1:]))
		case word == "query":
			return errors.Join(r.parseQuery(rest), r.parseSQL(lines[1:]))
		case word == "file":
			return r.parseFile(rest, lines[1:])
		case lines[0] == "restart" && len(lines) == 1:
			r.kind = restartRecord
			return nil
		case lines[0] == "oracle postgres" && len(lines) == 1:
			r.kind = oracleRecord
			return nil
		case lines[0] == "same session":
			r.sameSession = true
		case lines[0] == "skipif postgres":
			r.skipPostgres = true
		case lines[0] == "notice none":
			r.noNotice = true
		case word == "notice":
			var pattern *regexp.Regexp
			pattern, err = regexp.Compile(rest)
			r.notices = append(r.notices, pattern)
		case word == "position":
			r.position, err = strconv.Atoi(rest)
		default:
			err = fmt.Errorf("unknown directive %q", lines[0])
		}
		if err != nil {
			return err
		}
	}
	return errors.New("a statement or a query must follow")
}

var errorHeader = regexp.MustCompile(`^error \(([0-9A-Z]{5})\) ?(.*)$`)

func (r *record) parseStatement(outcome string) (err error) {
	if match := errorHeader.FindStringSubmatch(outcome); match != nil {
		r.code = match[1]
		r.message, err = regexp.Compile(match[2])
		return err
	}
	if number, ok := strings.CutPrefix(outcome, "count "); ok {
		count, err := strconv.ParseInt(number, 10, 64)
		r.count = &count
		return err
	}
	if outcome != "ok" {
		return fmt.Errorf(`want "ok", "count N" or "error (CODE)", not %q`, outcome)
	}
	return nil
}

func (r *record) parseQuery(header string) error {
	letters, modes, _ := strings.Cut(header, " ")
	r.kind, r.columns = queryRecord, len(letters)
	for mode := range strings.FieldsSeq(modes) {
		switch mode {
		case "rowsort":
			r.rowsort = true
		case "colnames":
			r.colnames = true
		case "match":
			r.match = true
		default:
			return fmt.Errorf("unknown mode %q", mode)
		}
	}
	return nil
}

func (r *record) parseSQL(lines []string) error {
	if at := slices.Index(lines, separator); at >= 0 {
		lines, r.tail = lines[:at], lines[at+1:]
	} else if r.kind == queryRecord {
		return fmt.Errorf("a query needs the line %q", separator)
	}
	if len(lines) == 0 {
		return errors.New("the SQL is missing")
	}
	r.text = strings.Join(lines, "\n")
	return nil
}

func (r *record) parseFile(header string, lines []string) error {
	name, quoted := strings.CutSuffix(header, " quoted")
	r.kind, r.fileName = fileRecord, name
	if !quoted {
		r.text = joinLines(lines)
		return nil
	}
	for _, line := range lines {
		text, err := strconv.Unquote(line)
		if err != nil {
			return fmt.Errorf("unquoting %s: %w", line, err)
		}
		r.text += text
	}
	return nil
}

// joinLines ends each line with a newline.
func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// save writes the script back with the given output for each query.
func (s *Script) save(outputs map[*record][]string) error {
	lines := slices.Clone(s.lines)
	for _, r := range slices.Backward(s.records) {
		if output, ok := outputs[r]; ok {
			lines = slices.Replace(lines, r.end-len(r.tail), r.end, output...)
		}
	}
	return os.WriteFile(s.path, []byte(strings.Join(lines, "\n")), 0o644)
}
