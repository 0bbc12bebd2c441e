package jobgraph

// A Generate repeats each row for each row of a set-returning function.
type Generate struct{}
