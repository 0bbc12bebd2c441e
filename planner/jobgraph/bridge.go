package jobgraph

import "github.com/millrace-sql/millrace/sql/catalog"

// A Bridge leads a source from the rows that its table had in a savepoint to those that it had at commit After,
// where the job began. Its changes are in a queue with the table's columns, and come before the table's own.
type Bridge struct {
	Queue catalog.TableID `json:"queue"`
	After uint64          `json:"after"`
}
