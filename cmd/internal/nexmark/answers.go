package nexmark

import (
	"crypto/md5"
	"embed"
	"encoding/binary"
	"fmt"
	"strings"
)

// A Digest stands for a result, whatever the order of its rows.
type Digest struct{ Rows, Checksum int64 }

// Add counts one row, given in PostgreSQL's text form with nil for NULL.
// The checksum grows by the first 32 bits of the MD5 of the values joined with "|".
func (d *Digest) Add(values [][]byte) {
	line := make([]byte, 0, 1024)
	for i, value := range values {
		if i > 0 {
			line = append(line, '|')
		}
		if value == nil {
			line = append(line, "NULL"...)
		}
		line = append(line, value...)
	}
	sum := md5.Sum(line)
	d.Rows++
	d.Checksum += int64(binary.BigEndian.Uint32(sum[:]))
}

func (d Digest) String() string { return fmt.Sprintf("%d rows with checksum %d", d.Rows, d.Checksum) }

// Answers holds the true result of each query, by name.
type Answers map[string]Digest

// ParseAnswers reads what testdata/nexmark/duckdb.sh prints: lines of name, rows and checksum.
func ParseAnswers(text string) (Answers, error) {
	answers := Answers{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var name string
		var d Digest
		if _, err := fmt.Sscanln(line, &name, &d.Rows, &d.Checksum); err != nil {
			return nil, fmt.Errorf("line %d is not a name, a row count and a checksum: %w", i+1, err)
		}
		answers[name] = d
	}
	return answers, nil
}

//go:embed expected
var expected embed.FS

var answerFiles = map[Set]string{
	{Events: 200_000, Rate: DefaultRate, Seed: DefaultSeed}:                    "200k.tsv",
	{Events: 200_000, Rate: 500, Seed: 2}:                                      "200k-slow.tsv",
	{Events: 20_000, Rate: 500, Seed: 2, Irregular: true}:                      "20k-slow-irregular.tsv",
	{Events: 2_000_000, Rate: DefaultRate, Seed: DefaultSeed}:                  "2m.tsv",
	{Events: 5_000_000, Rate: DefaultRate, Seed: DefaultSeed}:                  "5m.tsv",
	{Events: 5_000_000, Rate: DefaultRate, Seed: DefaultSeed, Irregular: true}: "5m-irregular.tsv",
}

// Answers returns what DuckDB computed for s. There are none unless s is one of the known sets.
func (s Set) Answers() (Answers, error) {
	name, known := answerFiles[s]
	if !known {
		return Answers{}, nil
	}
	text, err := expected.ReadFile("expected/" + name)
	if err != nil {
		return nil, err
	}
	return ParseAnswers(string(text))
}
