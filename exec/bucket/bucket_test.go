package bucket

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-sql/millrace/sql"
)

// serve makes a server the default endpoint, and leaves no credentials in the environment.
func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_DEFAULT_REGION", "north")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	return server
}

func remove(t *testing.T, settings Settings) error {
	b, err := Open("s3://bucket/a/*.js?n", settings)
	if err != nil {
		return err
	}
	return b.Explain("delete", b.Prefix, b.Client.RemoveObject(t.Context(), b.Name, b.Prefix, minio.RemoveObjectOptions{}))
}

func TestCredentialsComeFromSettingsThenVariablesThenFile(t *testing.T) {
	signatures := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/role" {
			fmt.Fprint(w, `{"AccessKeyId": "role", "SecretAccessKey": "hush", "Expiration": "2999-01-01T00:00:00Z"}`)
			return
		}
		signatures <- r.URL.Path + " " + r.Header.Get("Authorization") + "."
		w.WriteHeader(http.StatusNoContent)
	})
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL+"/role")
	want := func(settings Settings, text string) {
		t.Helper()
		if err := remove(t, settings); err != nil {
			t.Fatal(err)
		}
		if got := <-signatures; !strings.Contains(got, text) {
			t.Errorf("got %q, want %q", got, text)
		}
	}
	want(Settings{}, "/bucket/a/*.js?n .")
	profile := "[default]\naws_access_key_id = file\naws_secret_access_key = hush\n"
	if err := os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	want(Settings{}, "Credential=file/")
	t.Setenv("AWS_ACCESS_KEY_ID", "variable")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	want(Settings{}, "Credential=variable/")
	want(Settings{}, "/north/s3/")
	want(Settings{Region: "south"}, "/south/s3/")
	want(Settings{AccessKey: "setting", SecretKey: "hush"}, "Credential=setting/")
	want(Settings{Role: true}, "Credential=role/")
}

func TestFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	answer := make(chan func(http.ResponseWriter), 1)
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { (<-answer)(w) })
	want := func(settings Settings, code sql.Code, text string) {
		t.Helper()
		err := remove(t, settings)
		if err == nil || sql.AsError(err).Code != code || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %s with %q", err, code, text)
		}
	}
	keys := Settings{AccessKey: "key", SecretKey: "hush"}
	for _, c := range []struct {
		status        int
		name, message string
		code          sql.Code
		text          string
	}{
		{http.StatusNotFound, "NoSuchBucket", "", sql.UndefinedObject, "could not delete s3://bucket/a/*.js?n: no such bucket"},
		{http.StatusNotFound, "NoSuchKey", "", sql.UndefinedFile, "no such object"},
		{http.StatusForbidden, "InvalidToken", "hush", sql.InsufficientPrivilege, "access denied (InvalidToken)"},
		{http.StatusInsufficientStorage, "Full", "", sql.DiskFull, "no room"},
		{http.StatusBadRequest, "Odd", "It is odd.", sql.IOError, "It is odd. (Odd)"},
	} {
		answer <- func(w http.ResponseWriter) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", c.name, c.message)
		}
		want(keys, c.code, c.text)
	}
	want(Settings{SecretKey: "hush"}, sql.InvalidParameterValue, "together")
	want(Settings{AccessKey: "key", SecretKey: "hush", Role: true}, sql.InvalidParameterValue, "not from both")
	for _, endpoint := range []string{"host:9000", "http://me:hush@host", "http://host/path", "http://"} {
		want(Settings{Endpoint: endpoint}, sql.InvalidParameterValue, "endpoint must be")
	}
	server.Close()
	want(keys, sql.IOError, "is unreachable")
}
