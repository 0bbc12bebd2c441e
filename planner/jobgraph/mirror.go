package jobgraph

import "github.com/millrace-sql/millrace/sql/catalog"

// MirrorMarkerRows is how many changes open a mirror's first commit and mean nothing else: a row, and its retraction.
// With them even an empty snapshot is a commit.
const MirrorMarkerRows = 2

// Log returns the table whose commits the source reads, or 0 if it reads splits.
func (s *Source) Log() catalog.TableID {
	if s.Table.Kind == catalog.External {
		return s.Mirror
	}
	return s.Table.ID
}
