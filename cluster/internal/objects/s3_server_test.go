//go:build integration

package objects

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/sql"
)

func TestRealS3IsAStore(t *testing.T) {
	if os.Getenv("MILLRACE_TEST_S3") == "" {
		t.Skip("MILLRACE_TEST_S3 is not set: run .ci/services/s3")
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", os.Getenv("MILLRACE_TEST_S3"))
	ctx, location := t.Context(), bucket.Scheme+strings.ToLower(rand.Text())
	b, err := bucket.Open(location, bucket.Settings{})
	check(t, err)
	check(t, b.Client.MakeBucket(ctx, b.Name, minio.MakeBucketOptions{}))
	testStore(t, location)
	testMissingBucket(t)

	// A listing comes in pages of 1,000.
	s, names := open(t, location+"/many"), make([]string, 1001)
	var puts errgroup.Group
	puts.SetLimit(16)
	for i := range names {
		names[i] = fmt.Sprintf("job/%04d", i)
		puts.Go(func() error { return s.Put(ctx, names[i], nil) })
	}
	check(t, puts.Wait())
	wantNames(t, s, "job/", names...)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	wantError(t, open(t, location).Put(ctx, "a", nil), sql.InsufficientPrivilege, "access denied")
}
