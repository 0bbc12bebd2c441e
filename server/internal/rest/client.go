package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/server/internal/session"
)

// A Client calls the API at a host and port, or at a URL. A failure that the server reports is a *sql.Error.
type Client struct {
	Address string
	// User and Password are sent if either is set.
	User, Password string
	// Authorities, if set, vouch for the server in place of the system's, and make a bare address mean HTTPS.
	Authorities *x509.CertPool
}

// Catalog fetches what a query is planned against.
func (c Client) Catalog(ctx context.Context) (*session.Catalog, error) {
	var catalog session.Catalog
	return &catalog, c.call(ctx, http.MethodGet, "/catalog", nil, &catalog)
}

// SQL runs statements, and returns the result of the last.
func (c Client) SQL(ctx context.Context, text string) (*Result, error) {
	return c.post(ctx, "/sql", sqlRequest{text})
}

// Submit creates a streaming query from its text and its plan.
func (c Client) Submit(ctx context.Context, definition, timeZone string, graph *jobgraph.Graph) (*Result, error) {
	return c.post(ctx, "/jobs", jobRequest{definition, graph, timeZone})
}

func (c Client) post(ctx context.Context, path string, request any) (*Result, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var response Response
	if err := c.call(ctx, http.MethodPost, path, bytes.NewReader(body), &response); err != nil {
		return nil, err
	}
	if len(response.Results) == 0 {
		return nil, c.stranger("no result")
	}
	return response.Results[len(response.Results)-1], nil
}

func (c Client) call(ctx context.Context, method, path string, body io.Reader, into any) error {
	base := strings.TrimSuffix(c.Address, "/")
	switch {
	case strings.Contains(base, "@"):
		return errors.New("the JobManager's address must not hold a user or a password; use --user and --password-file")
	case strings.Contains(base, "://"):
	case c.Authorities != nil:
		base = "https://" + base
	default:
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", jsonType)
	if c.User != "" || c.Password != "" {
		request.SetBasicAuth(c.User, c.Password)
	}
	client := http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: c.Authorities}, DisableKeepAlives: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from a JobManager at %s: %w", c.Address, err)
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	if response.StatusCode != http.StatusOK {
		var failure Response
		if decoder.Decode(&failure) != nil || failure.Error == nil {
			return c.stranger(response.Status + plainToTLS(response))
		}
		return failure.Error
	}
	if err := decoder.Decode(into); err != nil {
		return c.stranger(err.Error())
	}
	return nil
}

func (c Client) stranger(answer string) error {
	return fmt.Errorf("%s did not answer as a JobManager's HTTP port does: %s", c.Address, answer)
}

// plainToTLS explains the answer that Go's servers give when TLS is expected and plain HTTP comes.
func plainToTLS(response *http.Response) string {
	if response.StatusCode == http.StatusBadRequest && response.TLS == nil {
		return "; if it has a certificate, write https:// before its address, or give --tls-ca"
	}
	return ""
}
