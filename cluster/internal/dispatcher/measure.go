package dispatcher

import "github.com/millrace-sql/millrace/cluster/internal/jobmaster"

// Measure asks for the figures of a job. There are none if it has since been dropped, or has changed its shape.
func (d *Dispatcher) Measure(info Info) jobmaster.Measurement {
	if j := d.topology.Load().byID[info.id()]; j != nil {
		return j.master.Measure(info.Execution)
	}
	return jobmaster.Measurement{}
}
