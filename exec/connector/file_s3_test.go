//go:build integration

package connector

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-sql/millrace/exec/bucket"
)

func TestFileSinkInRealS3(t *testing.T) {
	endpoint := os.Getenv("MILLRACE_TEST_S3")
	if endpoint == "" {
		t.Skip("MILLRACE_TEST_S3 is not set")
	}
	location := bucket.Scheme + strings.ToLower(rand.Text())
	b := must(bucket.Open(location, bucket.Settings{Endpoint: endpoint}))(t)
	succeed(t, b.Client.MakeBucket(t.Context(), b.Name, minio.MakeBucketOptions{}))
	newSite := func(*testing.T) []string {
		return []string{"connector=file", "endpoint=" + endpoint, "path=" + location + "/" + rand.Text() + "/"}
	}
	testFileSink(t, newSite)

	err := Check(newTable(t, "n int", append(newSite(t), "access_key=millrace", "secret_key=hush")...), nil)
	if wantError(t, err, "42501", "access denied"); strings.Contains(describe(err), "hush") {
		t.Error("the error shows the secret key")
	}
}
