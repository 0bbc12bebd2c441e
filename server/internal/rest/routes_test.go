package rest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheRoutesAreThoseOfTheOpenAPIFile(t *testing.T) {
	var document struct{ Paths map[string]map[string]any }
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		t.Fatal(err)
	}
	served := new(API).routes()
	maps.Copy(served, probes(nil))
	for path, item := range document.Paths {
		delete(item, "parameters")
		for method := range item {
			pattern := strings.ToUpper(method) + " " + path
			if served[pattern] == nil {
				t.Errorf("%s is described, but not served", pattern)
			}
			delete(served, pattern)
		}
	}
	if len(served) > 0 {
		t.Errorf("%q are served, but not described", slices.Sorted(maps.Keys(served)))
	}
}
