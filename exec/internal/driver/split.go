package driver

import (
	"encoding/json"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// NewSplit returns a split that stores spec as JSON.
func NewSplit[Spec any](name string, size int64, spec Spec) (jobgraph.Split, error) {
	encoded, err := json.Marshal(spec)
	return jobgraph.Split{Name: name, Size: size, Spec: encoded}, err
}

// DecodeSpec reads what NewSplit stored.
func DecodeSpec[Spec any](split jobgraph.Split, spec *Spec) error {
	if err := json.Unmarshal(split.Spec, spec); err != nil {
		return sql.Errorf(sql.DataCorrupted, "the stored description of split %q is damaged: %v", split.Name, err)
	}
	return nil
}
