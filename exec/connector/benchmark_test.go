package connector

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	bidColumns = "auction bigint, bidder bigint, price bigint, channel text, url text, ts timestamp(3), extra text"
	bidRows    = 50_000
	jsonBid    = `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"%s","ts":"%s","extra":"%s"}` + "\n"
	csvBid     = "%d,%d,%d,%s,%s,%s,%s\n"
)

// bids returns rows like Nexmark's, in which most lengths vary at random.
func bids(layout string) string {
	random := rand.New(rand.NewPCG(1, 2))
	letters := strings.Repeat("abcdefghij", 10)
	var text strings.Builder
	for i := range bidRows {
		channel, url := "Email", "https://www.example.com/"+letters[:32+random.IntN(4)]
		if random.IntN(2) == 0 {
			channel, url = fmt.Sprint("partner-", random.IntN(10_000)), fmt.Sprint(url, "&channel_id=", random.Int32())
		}
		ts := time.UnixMilli(1767225600000 + int64(i/10)).UTC().Format("2006-01-02 15:04:05.000")
		fmt.Fprintf(&text, layout, 100_000+i/15, 10_000+i/50, int(math.Pow(10, 2+6*random.Float64())), channel, url, ts, letters[:55+random.IntN(27)])
	}
	return text.String()
}

func reportRows(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/bidRows, "ns/row")
}

func BenchmarkFile(b *testing.B) {
	files := map[string]string{"json": bids(jsonBid), "csv": "auction,bidder,price,channel,url,ts,extra\n" + bids(csvBid)}
	for _, format := range []string{"json", "csv"} {
		table := fileTable(b, "bids."+format, files[format], bidColumns)
		for _, columns := range [][]int{{0, 1, 2, 3, 4, 5, 6}, {0, 1, 2, 5, 6}, {0, 2, 5}, {}} {
			source := prepare(b, table, 1, columns...)
			b.Run(fmt.Sprintf("%s/%d columns", format, len(columns)), func(b *testing.B) {
				b.SetBytes(int64(len(files[format])))
				for b.Loop() {
					reader := must(Open(Request{Source: source, Split: source.Splits[0], BatchRows: batch.DefaultRows}))(b)
					var err error
					for err == nil {
						_, _, err = reader.Read()
					}
					if succeed(b, reader.Close()); !errors.Is(err, io.EOF) {
						b.Fatal(err)
					}
				}
				reportRows(b)
			})
		}
	}
}

func BenchmarkCopy(b *testing.B) {
	table := newTable(b, bidColumns)
	for _, c := range []struct{ name, format, data string }{
		{"text", "text", bids(strings.ReplaceAll(csvBid, ",", "\t"))},
		{"csv", "csv", bids(csvBid)},
		{"quoted csv", "csv", bids(strings.ReplaceAll(csvBid, "%s", `"%s"`))},
		{"binary", "binary", binaryCopy(b, table, bids(csvBid))},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				reader := must(NewCopyReader(strings.NewReader(c.data), table, written("format="+c.format), types.Zone{}))(b)
				var err error
				for err == nil {
					_, err = reader.Next(b.Context())
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
			reportRows(b)
		})
	}
}
