package objects

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

// Open returns the store at s3://BUCKET/PREFIX[?SETTINGS], at file:///FOLDER, or in a folder given by its path.
// Other processes may be using it. Open changes nothing: a missing folder is empty until the first Put creates it.
// A store never sees the objects of another, even one whose location lies within its own.
func Open(ctx context.Context, location string) (Store, error) {
	return OpenConfined(ctx, location, confine.Policy{})
}

// OpenConfined is Open for a location that SQL has named.
func OpenConfined(ctx context.Context, location string, policy confine.Policy) (Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	scheme, _, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, sql.Errorf(sql.InvalidParameterValue, "the location is empty").WithHint(locationHint)
	case strings.HasPrefix(location, bucket.Scheme):
		return openS3(location, policy)
	case !isURL:
		return &Folder{dir: location, onDemand: true, disk: policy}, nil
	case scheme != "file":
		return nil, sql.Unsupported("a location that starts with " + scheme + "://").WithHint(locationHint)
	}
	parsed, err := url.Parse(location)
	if err != nil || parsed.Host != "" || parsed.Path == "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, sql.Errorf(sql.InvalidParameterValue, "a file URL must be file:// and an absolute path").WithHint(locationHint)
	}
	dir := parsed.Path
	if filepath.VolumeName(dir[1:]) != "" {
		dir = dir[1:]
	}
	return &Folder{dir: filepath.FromSlash(dir), onDemand: true, disk: policy}, nil
}

const locationHint = "Write s3://BUCKET/PREFIX, file:///FOLDER or the path of a folder."

const objectSuffix = ".obj"

// fileName is the name of an object in a folder or under a bucket's prefix. There are no subfolders to create,
// sync and prune: slashes become commas, and other punctuation is escaped, so no name leads outside.
func fileName(name string) string {
	return strings.ReplaceAll(url.QueryEscape(name), "%2F", ",") + objectSuffix
}

// objectName undoes fileName, and reports whether the file is an object at all.
func objectName(file string) (string, bool) {
	name, err := url.QueryUnescape(strings.ReplaceAll(strings.TrimSuffix(file, objectSuffix), ",", "/"))
	return name, err == nil && fileName(name) == file
}
