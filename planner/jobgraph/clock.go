package jobgraph

// A Stamp adds the processing time to each row.
type Stamp struct{}

// A ClockFilter shows each row for as long as a condition on now() holds.
type ClockFilter struct{}
