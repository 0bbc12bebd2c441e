package session

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Catalog is all that a client needs to plan a streaming query as the server would. It holds no secret.
type Catalog struct {
	Version string `json:"version"`
	// User is the value of current_user for whoever asked.
	User      string              `json:"user"`
	Tables    []*catalog.Table    `json:"tables"`
	Functions []*catalog.Function `json:"functions"`
	// Sinks has the kind of sink of each external table that can be written. A client could not tell, since the
	// table's options may name the server's files and variables.
	Sinks map[catalog.TableID]jobgraph.SinkKind `json:"sinks"`

	Parallelism int `json:"default_parallelism"`
	BatchRows   int `json:"batch_rows"`
}

// Catalog returns the present one.
func (e *Engine) Catalog(user string) (_ *Catalog, err error) {
	view := e.Cluster.View()
	defer view.Release()
	c := &Catalog{
		Version: e.Version, User: user, Tables: []*catalog.Table{}, Sinks: map[catalog.TableID]jobgraph.SinkKind{},
		Parallelism: e.Defaults.Parallelism, BatchRows: e.Defaults.BatchRows,
	}
	for _, t := range view.Tables() {
		if c.Tables = append(c.Tables, t.Redacted()); t.Kind != catalog.External {
			continue
		}
		if kind, unwritable := connector.SinkKind(t); unwritable == nil {
			c.Sinks[t.ID] = kind
		}
	}
	c.Functions, err = view.AllFunctions()
	return c, err
}

// Table implements catalog.Catalog. System tables are left out, since they cannot feed a streaming query.
func (c *Catalog) Table(schema, name string) *catalog.Table {
	i := slices.IndexFunc(c.Tables, func(t *catalog.Table) bool { return t.Name == name })
	if i < 0 || schema != userSchema {
		return nil
	}
	return c.Tables[i]
}

// Names implements catalog.Catalog.
func (c *Catalog) Names(schema string) (names []string) {
	for i := 0; i < len(c.Tables) && schema == userSchema; i++ {
		names = append(names, c.Tables[i].Name)
	}
	return names
}

func (c *Catalog) overloads(name string) []*catalog.Function {
	return slices.DeleteFunc(slices.Clone(c.Functions), func(f *catalog.Function) bool { return f.Name != name })
}

// Plan returns the graph of a statement whose effect is binder.CreatesQuery. It touches nothing outside.
func (c *Catalog) Plan(syntax binder.Parsed, timeZone string) (*jobgraph.Graph, error) {
	zone, _, err := types.SessionZone(timeZone)
	if err != nil {
		return nil, err
	}
	bound, err := binder.Bind(syntax, binder.Env{
		Catalog: c, Functions: c.overloads, Params: []types.Value{},
		Now: time.Now(), Zone: zone, User: c.User, Database: directName, Version: versionText(c.Version),
	})
	if err != nil {
		return nil, err
	}
	query := bound.Statement.(*statement.CreateQuery)
	defaults := planner.Defaults{Parallelism: c.Parallelism, BatchRows: c.BatchRows}
	if query.Into != nil {
		defaults.Sink = c.Sinks[query.Into.ID] // If it cannot be written, the server says why.
	}
	job, err := planner.Streaming(query, defaults)
	if err != nil {
		return nil, err
	}
	return job.Graph, nil
}

// Submit creates a streaming query that a client has planned, and returns its command tag. It keeps and changes graph.
func (d *Direct) Submit(ctx context.Context, syntax binder.Parsed, timeZone string, graph *jobgraph.Graph) (string, error) {
	if syntax.Effect() != binder.CreatesQuery {
		return "", sql.Errorf(sql.InvalidObjectDefinition, "the definition of a job must be a CREATE STREAMING QUERY")
	}
	if err := graph.Validate(); err != nil {
		return "", err
	}
	zone, _, err := types.SessionZone(timeZone)
	if err != nil {
		return "", err
	}
	bound, err := d.session.bindIn(zone, syntax, nil, []types.Value{})
	if err != nil {
		return "", err
	}
	query := bound.Statement.(*statement.CreateQuery)
	return "CREATE " + string(query.Kind), d.session.createQuery(ctx, query, graph)
}

// adopt makes a job run as a client's graph says, if there is one: with its tasks, their parallelism and its settings.
// Nothing checks an operator's insides but the planner, so the operators must be those that it made of the definition.
// The tables are the server's own, which have their secrets.
func adopt(job *planner.Job, posted *jobgraph.Graph) error {
	if posted == nil {
		return nil
	}
	if difference := planner.Difference(job.Graph, posted, "the posted graph"); difference != "" {
		return sql.Errorf(sql.InvalidObjectDefinition, "the job graph is not a plan of its definition: %s", difference).
			WithHint("Submit it again, with the same release of millrace as the server's.")
	}
	for _, task := range posted.Tasks {
		for i := range task.Operators {
			op := &task.Operators[i]
			own := job.Graph.Operator(op.ID)
			if op.Source != nil && op.Source.Table.ID != own.Source.Table.ID {
				return sql.Errorf(sql.UndefinedTable, "the job graph reads a table that is no longer %q", own.Source.Table.Name).
					WithHint("Submit it again.")
			}
			op.Source, op.Sink = own.Source, own.Sink
		}
	}
	posted.ResultClosing, job.Graph = job.Graph.ResultClosing, posted
	return nil
}
