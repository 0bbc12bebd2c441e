// Package archive keeps savepoints and backups. An archive is a set of files and a manifest, in a place of its own
// within a folder or a bucket, so writing one never touches another. It is complete once its manifest is there.
//
// The manifest is one line, "millrace KIND VERSION CHECKSUM", and then JSON: the checksum of each file, and contents
// that are left to the caller. Checksums are SHA-256. No file is returned unless it matches.
package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

// A Kind is what an archive holds, as messages call it.
type Kind string

// The kinds of archive.
const (
	Savepoint Kind = "savepoint"
	Backup    Kind = "backup"
)

const (
	// version covers the manifest, and the contents of both kinds.
	version = 1

	manifestName = "manifest"
	filePrefix   = "data/"
	// An empty object of this prefix and an archive's name lies beside its place, since a store lists no places.
	listedPrefix = "complete/"
)

type manifest struct {
	// Files holds the checksum of each file.
	Files    map[string]string `json:"files"`
	Contents json.RawMessage   `json:"contents"`
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Within returns the URL of a place inside another.
func Within(url, name string) string {
	if !strings.Contains(url, "://") {
		return filepath.Join(url, name)
	}
	path, settings, hasSettings := strings.Cut(url, "?")
	if path = strings.TrimSuffix(path, "/") + "/" + name; hasSettings {
		return path + "?" + settings
	}
	return path
}

var savepointName = regexp.MustCompile(`savepoint-\d{8}T\d{6}\.\d{6}Z-[a-z0-9]{6}`)

// openPlace confines every URL but those of the savepoints in the server's own place.
func openPlace(ctx context.Context, url string) (objects.Store, error) {
	policy := confine.Current()
	own := policy.Savepoints
	if own != "" && (url == own || url == Within(own, savepointName.FindString(url))) {
		return objects.Open(ctx, url)
	}
	return objects.OpenConfined(ctx, url, policy)
}

// Find returns the URL itself if an archive is there, and otherwise those of the complete archives of one kind
// that were written to it, oldest first. It fails if there is none.
func Find(ctx context.Context, url string, kind Kind) ([]string, error) {
	place, err := openPlace(ctx, url)
	if err != nil {
		return nil, err
	}
	if complete, err := hasManifest(ctx, url); complete || err != nil {
		return []string{url}, err
	}
	names, err := place.List(ctx, listedPrefix+string(kind)+"-")
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var found []string
	for _, name := range names {
		inner := Within(url, strings.TrimPrefix(name, listedPrefix))
		complete, err := hasManifest(ctx, inner)
		if err != nil {
			return nil, err
		}
		if complete { // Otherwise it has been deleted.
			found = append(found, inner)
		}
	}
	if len(found) == 0 {
		return nil, sql.Errorf(sql.UndefinedFile, "there is no complete %s at %q", kind, url).
			WithDetail("It has no manifest, which is written last.").
			WithHint("Give the URL that was returned when the %s was made.", kind)
	}
	return found, nil
}

func hasManifest(ctx context.Context, url string) (bool, error) {
	place, err := openPlace(ctx, url)
	if err != nil {
		return false, err
	}
	names, err := place.List(ctx, manifestName)
	return slices.Contains(names, manifestName), err
}
