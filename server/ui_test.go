package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestTheWebUIStandsBehindTheDoorAndItsPolicy(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Superuser: rootLogin})
	for _, c := range []struct {
		path, password, host string
		status               int
		contentType          string
	}{
		{path: "/", password: "hunter2", status: http.StatusOK, contentType: "text/html"},
		{path: "/ui/script/main.js", password: "hunter2", status: http.StatusOK, contentType: "javascript"},
		{path: "/ui/style/theme.css", password: "hunter2", status: http.StatusOK, contentType: "text/css"},
		{path: "/ui/script/", password: "hunter2", status: http.StatusNotFound},
		{path: "/ui/..%2Fui.go", password: "hunter2", status: http.StatusNotFound},
		{path: "/", status: http.StatusUnauthorized},
		{path: "/ui/script/main.js", password: "wrong", status: http.StatusUnauthorized},
		{path: "/", password: "hunter2", host: "elsewhere.example", status: http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+running.HTTPAddr()+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.SetBasicAuth("root", c.password)
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if contentType := response.Header.Get("Content-Type"); response.StatusCode != c.status || !strings.Contains(contentType, c.contentType) {
			t.Errorf("%+v: got %s, of type %s", c, response.Status, contentType)
		}
		policy := response.Header.Get("Content-Security-Policy")
		if c.status == http.StatusOK && (!strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")) {
			t.Errorf("%s has the policy %q", c.path, policy)
		}
	}
}
