package server_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/millrace-sql/millrace/server"
)

// loadOpenAPI closes every object, so that a field that is not described is a fault too.
var loadOpenAPI = sync.OnceValues(func() (*openapi3.T, error) {
	loader := openapi3.NewLoader()
	document, err := loader.LoadFromFile("internal/rest/openapi.yaml")
	if err != nil {
		return nil, err
	}
	for _, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return document, document.Validate(loader.Context)
})

// A checkedAPI holds each response against the OpenAPI file.
type checkedAPI struct {
	t       *testing.T
	running *server.Server
	// login is "USER:PASSWORD".
	login string
	// operations has every route of the file, as in "GET /jobs/{id}", and succeeded those that have.
	operations map[string]*openapi3.Operation
	succeeded  map[string]bool
}

func checkAPI(t *testing.T, running *server.Server) checkedAPI {
	document, err := loadOpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	api := checkedAPI{t: t, running: running, operations: map[string]*openapi3.Operation{}, succeeded: map[string]bool{}}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			api.operations[method+" "+path] = operation
		}
	}
	return api
}

func (api checkedAPI) as(login string) checkedAPI {
	api.login = login
	return api
}

// try takes a route such as "GET /jobs/{id=spend}/plan?a=b", and returns the status and the body.
func (api checkedAPI) try(route, body string) (int, string) {
	api.t.Helper()
	parameter := regexp.MustCompile(`\{(\w+)=([^}]*)\}`)
	pattern, _, _ := strings.Cut(parameter.ReplaceAllString(route, "{$1}"), "?")
	method, path, _ := strings.Cut(parameter.ReplaceAllString(route, "$2"), " ")
	status, text := request(api.t, api.running, method, path, body, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(api.login)))
	operation := api.operations[pattern]
	described := operation.Responses.Status(status)
	if status >= http.StatusBadRequest {
		described = operation.Responses.Default()
	} else if api.succeeded[pattern] = true; operation.RequestBody != nil {
		api.conform(route, operation.RequestBody.Value.Content, body)
	}
	if described == nil {
		api.t.Fatalf("%s gave the status %d, which is not described", route, status)
	}
	api.conform(route, described.Value.Content, text)
	return status, text
}

func (api checkedAPI) conform(route string, content openapi3.Content, text string) {
	api.t.Helper()
	for mediaType, media := range content {
		for line := range strings.Lines(text) {
			if !strings.HasSuffix(mediaType, "json") {
				break
			}
			if err := media.Schema.Value.VisitJSON(api.decode(line).value); err != nil {
				api.t.Errorf("%s: %s\nis not as described: %v", route, line, err)
			}
		}
	}
}

func (api checkedAPI) decode(text string) document {
	api.t.Helper()
	d := document{t: api.t, text: text}
	if err := json.Unmarshal([]byte(text), &d.value); err != nil {
		api.t.Fatalf("%q: %v", text, err)
	}
	return d
}

func (api checkedAPI) call(route, body string, want int) string {
	api.t.Helper()
	status, text := api.try(route, body)
	if status != want {
		api.t.Fatalf("%s gave %d %s, want %d", route, status, text, want)
	}
	return text
}

func (api checkedAPI) get(path string) document {
	api.t.Helper()
	return api.decode(api.call("GET "+path, "", http.StatusOK))
}

func (api checkedAPI) post(path, body string, want int) document {
	api.t.Helper()
	return api.decode(api.call("POST "+path, body, want))
}

// await repeats a GET until a field has the wanted value, for a minute at most.
func (api checkedAPI) await(path, field, want string) document {
	api.t.Helper()
	for tick, deadline := time.Tick(10*time.Millisecond), time.Now().Add(time.Minute); ; <-tick {
		if d := api.get(path); d.at(field) == want {
			return d
		} else if time.Now().After(deadline) {
			api.t.Fatalf("%s never had %s = %s, and is %s", path, field, want, d.text)
		}
	}
}

// stream begins a POST /sql/stream. next returns each event, and false at the end.
func (api checkedAPI) stream(text string) (next func() (document, bool), hangUp func() error) {
	body, _ := json.Marshal(map[string]string{"sql": text})
	response, err := http.Post(api.running.URL()+"/sql/stream", "application/json", strings.NewReader(string(body)))
	if err != nil || response.StatusCode != http.StatusOK {
		api.t.Fatal(response, err)
	}
	api.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (document, bool) {
		if !lines.Scan() {
			return document{}, false
		}
		api.conform(text, api.operations["POST /sql/stream"].Responses.Status(http.StatusOK).Value.Content, lines.Text())
		return api.decode(lines.Text()), true
	}, response.Body.Close
}

type document struct {
	t     *testing.T
	text  string
	value any
}

// at prints the value at a path such as "jobs.0.name". A * takes every element.
func (d document) at(path string) string { return fmt.Sprint(walk(d.value, strings.Split(path, "."))) }

func walk(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		return walk(v[path[0]], path[1:])
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(v) {
			return walk(v[i], path[1:])
		} else if path[0] == "*" {
			all := make([]any, len(v))
			for i := range v {
				all[i] = walk(v[i], path[1:])
			}
			return all
		}
	}
	return nil
}

// has takes paths and their values in turn.
func (d document) has(pairs ...string) document {
	d.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := d.at(pairs[i]); got != pairs[i+1] {
			d.t.Errorf("%s is %s, want %s, in %s", pairs[i], got, pairs[i+1], d.text)
		}
	}
	return d
}
