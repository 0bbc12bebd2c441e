package connector

import (
	"context"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/debezium"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	// A local folder is cheap to list, and S3 charges for it.
	localFollowInterval = 250 * time.Millisecond
	s3FollowInterval    = 5 * time.Second
)

var unsupportedFormats = []string{"avro", "avro-confluent", "orc"}

type fileConnector struct {
	file.Config
	// pathPos is where the statement gives the path.
	pathPos int
}

func newFileConnector(t *catalog.Table, o *option.Set) driver.Connector {
	o.Refuse(unsupportedFormats, "format")
	c := file.Config{Table: t, Path: filePath(o)}
	c.Format = codec.Format(o.Choice("format", string(codec.JSON), string(codec.CSV), string(file.Parquet), string(file.Debezium)))
	if c.Format == file.Debezium {
		c.Decimals = debezium.Decimals(o.Choice("decimal_handling_mode", string(debezium.Precise), string(debezium.String)))
	}
	c.Options = codec.ReadOptions(o, c.Format == codec.CSV || c.Format == "")
	c.CSV.NoHeader = !o.Flag("header", true)
	compressions := []string{"none", string(file.Gzip), string(file.Zstd)}
	if c.Format == file.Parquet {
		compressions = append(compressions, "snappy")
	}
	c.Compression = file.Compression(o.Choice("compression", compressions...))
	inS3 := strings.HasPrefix(c.Path, bucket.Scheme)
	c.Follow, c.Reach = following(o, inS3), reach(o, c.Path, inS3)
	return &fileConnector{Config: c, pathPos: o.Positions["path"]}
}

func filePath(o *option.Set) string {
	path := strings.TrimPrefix(o.Text("path", ""), "file://")
	if path == "" {
		o.Fail("connector", sql.Errorf(sql.InvalidParameterValue, `connector file needs the option "path"`).
			WithHint("Name a file, a folder or a pattern, as in path = 'data/*.csv'."))
	}
	switch scheme, rest, isURL := strings.Cut(path, "://"); {
	case scheme == "s3" || scheme == "s3a":
		return bucket.Scheme + rest
	case isURL:
		o.Fail("path", sql.Unsupported("a path that starts with "+scheme+"://"))
	}
	return path
}

// refuseUnless fails if any of the options is given where it does not apply.
func refuseUnless(o *option.Set, applies bool, where string, keys ...string) {
	for _, key := range keys {
		if o.Has(key) && !applies {
			o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" applies only %s`, key, where))
		}
	}
}

func following(o *option.Set, inS3 bool) *file.Following {
	follows := o.Flag("follow", false)
	if refuseUnless(o, follows, "with follow = true", "follow_interval", "last_line_after", "on_replace"); !follows {
		return nil
	}
	f := &file.Following{Interval: localFollowInterval, Reread: o.Choice("on_replace", "fail", "reread") == "reread"}
	if inS3 {
		f.Interval = s3FollowInterval
	}
	for key, wait := range map[string]*time.Duration{"follow_interval": &f.Interval, "last_line_after": &f.LastLineAfter} {
		if !o.Has(key) {
			continue
		}
		if *wait = o.Duration(key); *wait < time.Millisecond {
			o.Invalid(key, "It must be at least a millisecond.")
		}
	}
	return f
}

func reach(o *option.Set, path string, inS3 bool) func() (place.Place, error) {
	refuseUnless(o, inS3, "to a path that starts with s3://",
		"endpoint", "region", "path_style", "role", "access_key", "secret_key", "secret_key_file", "secret_key_env")
	secret := o.Secret("secret_key")
	settings := bucket.Settings{
		Endpoint: o.Text("endpoint", ""), Region: o.Text("region", ""), AccessKey: o.Text("access_key", ""),
		PathStyle: o.Flag("path_style", false), Role: o.Flag("role", false),
	}
	return func() (_ place.Place, err error) {
		settings := settings
		if settings.SecretKey, err = secret.Reveal(); err != nil {
			return nil, err
		}
		return place.Open(path, settings)
	}
}

func (t *fileConnector) Probe(ctx context.Context) error {
	err := t.Config.Probe(ctx)
	if err == nil {
		return nil
	}
	located := sql.AsError(err).At(t.pathPos)
	if located.Code == sql.InternalError {
		located.Code = sql.IOError
	}
	return located
}
