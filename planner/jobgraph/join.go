package jobgraph

// A Join matches the rows of two inputs.
type Join struct{}
