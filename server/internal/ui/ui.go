// Package ui serves the web UI: a page, and scripts that read the REST API. They are embedded as written, with no build step.
// Who may fetch them is left to whoever serves the routes.
package ui

import (
	"bytes"
	"embed"
	"net/http"
	"time"
)

// policy lets the page load and call its own server alone, run no inline code, and turn no string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var files embed.FS

// Register adds the page at /, and its files under /ui/.
func Register(routes *http.ServeMux) {
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "page.html") })
	routes.HandleFunc("GET /ui/{file...}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("file")) })
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-cache") // Or scripts of two releases might meet after an upgrade.
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
