package jobgraph

// An Over adds window functions' results to each row.
type Over struct{}
