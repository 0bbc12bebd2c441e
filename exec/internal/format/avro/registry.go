// Package avro reads and writes Avro as a schema registry frames it: a zero byte, the schema's id in four bytes,
// and the value.
//
// A message is read with the schema that wrote it, and turned into JSON. So fields find their columns, and values
// their types, by the rules of JSON, whichever version of the schema each message has.
package avro

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

// headerBytes is the length of what comes before the value.
const headerBytes = 5

// A Registry is a schema registry. It is safe for concurrent use.
type Registry struct {
	url    string
	client *sr.Client
}

// NewRegistry reads the options that say where the registry is, and touches nothing outside.
func NewRegistry(o *option.Set) *Registry {
	key := o.Spelled("registry", "avro-confluent.url", "value.avro-confluent.url", "avro-confluent.schema-registry.url")
	r := &Registry{url: strings.TrimSpace(o.Required(key, "http://localhost:8081"))}
	if o.Text("key.avro-confluent.url", r.url) != r.url && o.Has(key) {
		o.Fail("key.avro-confluent.url", sql.Unsupported("a schema registry for keys other than that for values"))
	}
	switch parsed, err := url.Parse(r.url); {
	case strings.Contains(r.url, "@"):
		o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" must hold no user or password`, key).
			WithHint("Give them as registry_user and registry_password."))
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		o.Invalid(key, "It must be a URL such as http://localhost:8081.")
	}
	var err error
	if r.client, err = sr.NewClient(sr.URLs(r.url), sr.PreReq(readLogin(o))); err != nil {
		o.Invalid(key, "It must be a URL such as http://localhost:8081.")
	}
	return r
}

// readLogin returns what gives a request its user and password.
func readLogin(o *option.Set) func(*http.Request) error {
	user, secret := o.Text("registry_user", ""), o.Secret("registry_password")
	joined := false
	for _, flink := range []string{"avro-confluent.basic-auth.", "key.avro-confluent.basic-auth.", "value.avro-confluent.basic-auth."} {
		if _, given := o.Values[flink+"user-info"]; given {
			o.Choice(flink+"credentials-source", "user_info")
			secret, joined = o.Secret(flink+"user-info"), true
		}
	}
	return func(request *http.Request) error {
		name := user
		password, err := secret.Reveal()
		if joined {
			name, password, _ = strings.Cut(password, ":")
		}
		if name+password != "" {
			request.SetBasicAuth(name, password)
		}
		return err
	}
}

// Probe reports what keeps the registry from answering.
func (r *Registry) Probe(ctx context.Context) error {
	_, err := r.client.Subjects(ctx)
	if status(err) == http.StatusForbidden {
		return nil // A user may have the right to some subjects, but not to list them all.
	}
	return r.explain(err)
}

// schema returns nil and a fault of the message if the id names no Avro schema.
func (r *Registry) schema(ctx context.Context, id int) (_ *avro.SchemaNode, fault *sql.Error, _ error) {
	found, err := r.client.SchemaByID(ctx, id)
	var refusal *sr.ResponseError
	switch {
	case errors.As(err, &refusal) && refusal.ErrorCode == sr.ErrSchemaNotFound.Code:
		return nil, sql.Errorf(sql.InvalidBinaryRepresentation, "the schema registry has no schema %d", id).
			WithHint("Check that the option registry names the one that the producer uses."), nil
	case err != nil:
		return nil, nil, r.explain(err)
	case found.Type != sr.TypeAvro:
		return nil, sql.Errorf(sql.InvalidBinaryRepresentation, "schema %d is %s, not Avro", id, found.Type), nil
	}
	texts, err := r.withReferences(ctx, nil, found, map[sr.SchemaReference]bool{})
	if err != nil {
		return nil, nil, r.explain(err)
	}
	var cache avro.SchemaCache
	var parsed *avro.Schema
	for _, text := range texts {
		if parsed, err = cache.Parse(text, avro.WithLaxNames(nil)); err != nil {
			return nil, sql.Errorf(sql.InvalidBinaryRepresentation, "schema %d is not valid Avro: %v", id, err), nil
		}
	}
	return parsed.Root(), nil, nil
}

// withReferences appends a schema's text after those of the schemas that it needs.
func (r *Registry) withReferences(ctx context.Context, texts []string, s sr.Schema, seen map[sr.SchemaReference]bool) ([]string, error) {
	for _, reference := range s.References {
		if reference.Name = ""; seen[reference] {
			continue
		}
		seen[reference] = true
		needed, err := r.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			texts, err = r.withReferences(ctx, texts, needed.Schema, seen)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(texts, s.Schema), nil
}

func (r *Registry) register(ctx context.Context, subject, schema string) (int, error) {
	id, err := r.client.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1)
	if status(err) == http.StatusConflict {
		return 0, sql.Errorf(sql.DatatypeMismatch, "the columns are not compatible with the earlier schemas of subject %q", subject).
			WithDetail("%v", err).WithHint("Give the columns the earlier names and types, or change the subject's compatibility level.")
	}
	return id, r.explain(err)
}

func status(err error) int {
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		return refusal.StatusCode
	}
	return 0
}

func (r *Registry) explain(err error) error {
	if known, ok := errors.AsType[*sql.Error](err); ok {
		return known
	}
	switch code := status(err); {
	case err == nil:
		return nil
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return sql.Errorf(sql.InvalidAuthorization, "the schema registry at %s refused access", r.url).
			WithHint("Check the options registry_user and registry_password.")
	case code == 0 || code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return sql.Errorf(sql.UnableToConnect, "could not reach the schema registry at %s: %v", r.url, err)
	default:
		return sql.Errorf(sql.InvalidParameterValue, "the schema registry at %s answered with status %d: %.200v", r.url, code, err).
			WithHint("Check the option registry.")
	}
}
