package objects

import (
	"net/http/httptest"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-sql/millrace/sql"
)

func TestS3IsAStore(t *testing.T) {
	backend := s3mem.New()
	check(t, backend.CreateBucket("bucket"))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "hush",
	} {
		t.Setenv(name, value)
	}
	testStore(t, "s3://bucket")
	testMissingBucket(t)
}

// testMissingBucket checks that a missing bucket passes neither for an empty one nor for a missing object.
func testMissingBucket(t *testing.T) {
	s := open(t, "s3://missing/x?path_style=true")
	_, listErr := s.List(t.Context(), "")
	_, getErr := s.Get(t.Context(), "a")
	for _, err := range []error{listErr, getErr, s.Put(t.Context(), "a", []byte("a"))} {
		wantError(t, err, sql.UndefinedObject, "no such bucket")
	}
}
