package connector

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

func TestCheckNamesTheFault(t *testing.T) {
	const datagen, file = "connector=datagen ", "connector=file path=x "
	// The last option is the one at fault.
	for options, want := range map[string]string{
		"connector=fiel":                              `22023 invalid value for option "connector": "fiel" |  | Perhaps you meant "file".`,
		"connector=file":                              `needs the option "path"`,
		"connector=file pth=x":                        `unknown option "pth" for connector file |  | Perhaps you meant "path".`,
		"connector=file path=missing":                 `58P01 file or folder "missing"`,
		"connector=file path=ftp://b/k":               "0A000 a path that starts with ftp://",
		file + "region=x":                             "applies only to a path that starts with s3://",
		file + "format=jsno":                          `Perhaps you meant "json".`,
		file + "format=orc":                           "0A000 format orc",
		file + "format=csv compression=snappy":        "The values are none, gzip, zstd.",
		file + "on_replace=reread":                    "applies only with follow = true",
		file + "idle_timeout=1m":                      "needs a table with a watermark",
		"idle_timeout=true":                           "'off' or an interval",
		"idle_advance=5":                              "Give it a unit",
		"idle_advance=-1s":                            "how long to be quiet first",
		file + "encoding=klingon":                     `invalid value for option "encoding"`,
		file + "delimiter=ab":                         "one ASCII character",
		file + "header=maybe":                         "type boolean",
		file + "format=json header=false":             "applies only to format csv",
		file + "thousands_separator=.":                "differ from decimal_separator",
		"path=x":                                      `unknown option "path" for a table with no connector`,
		"max_future=soon":                             "type interval",
		"max_future=5":                                "Give it a unit",
		"max_future=-1d":                              "longer than zero",
		"connector=blackhole path=x":                  `unknown option "path" for connector blackhole`,
		datagen + "rows-per-sec=1":                    `Perhaps you meant "rows-per-second".`,
		datagen + "rows_per_second=0":                 "from 0.001 to",
		datagen + "fields.m.min=1":                    `Perhaps you meant "fields.n.min".`,
		datagen + "fields.n.kind=seqence":             `Perhaps you meant "sequence".`,
		datagen + "fields.n.length=3":                 `does not apply to column "n"`,
		datagen + "fields.n.values=1,x":               "values of type smallint",
		datagen + "fields.n.start=40000":              "does not fit type smallint",
		datagen + "fields.n.min=5 fields.n.max=4":     "must not be less than fields.n.min",
		datagen + "number-of-rows=1 number_of_rows=2": "is also given as",
	} {
		t.Run(options, func(t *testing.T) {
			list := strings.Fields(options)
			err := Check(newTable(t, "n smallint", list...), written(list...))
			if wantError(t, err, want); sql.AsError(err).Pos != 10*len(list) {
				t.Errorf("the error points at %d", sql.AsError(err).Pos)
			}
		})
	}
}

func TestSourcesAndSinks(t *testing.T) {
	sink, source := newTable(t, "", "connector=blackhole"), newTable(t, "", "connector=datagen")
	succeed(t, Check(sink, nil))
	wantError(t, Check(source, nil), "needs columns")
	wantError(t, Prepare(&jobgraph.Source{Table: sink}, 1), "42809", "blackhole")
	if kind := must(SinkKind(sink))(t); kind != jobgraph.BlackholeSink {
		t.Errorf("got %q", kind)
	}
	_, err := SinkKind(newTable(t, "n int", "connector=datagen"))
	wantError(t, err, "42809", "only reads")
}

func TestMaxFuture(t *testing.T) {
	stored := newTable(t, "n int", "max_future=90 minutes")
	stored.Kind = catalog.Stored
	for table, want := range map[*catalog.Table]time.Duration{
		stored:               90 * time.Minute,
		{Kind: catalog.Sink}: 7 * 24 * time.Hour,
		newTable(t, "n int", "connector=datagen"):                          7 * 24 * time.Hour,
		newTable(t, "n int", "connector=datagen", "max_future=1000 years"): option.LongestDays * 24 * time.Hour,
	} {
		if got := prepare(t, table, 1).MaxFuture; got != want {
			t.Errorf("%v: got %v, want %v", table.Options, got, want)
		}
	}
}
