package jobmaster

import (
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
)

// A Measurement is the figures of an attempt, on their way from its TaskManagers.
type Measurement struct {
	Since time.Time
	// Live reports that the attempt is running, and Restored that it began from a checkpoint.
	Live, Restored bool
	Readings       []*rpc.Reading
}

// measurable is the last attempt. It has deployments while it runs, and then the readings that were taken as it ended.
type measurable struct {
	Measurement
	graph       *executiongraph.Graph
	deployments []*rpc.Deployment
}

// Measure asks for the figures of the last attempt. There are none unless that ran graph.
// It does not block, and does not wait for the JobMaster, which may be busy with a commit.
func (m *JobMaster) Measure(graph *executiongraph.Graph) Measurement {
	if last := m.measurable.Load(); last != nil && last.graph == graph {
		return last.measure()
	}
	return Measurement{}
}

func (a *measurable) measure() Measurement {
	measurement := a.Measurement
	for _, deployment := range a.deployments {
		measurement.Readings = append(measurement.Readings, deployment.Measure())
	}
	return measurement
}

func (m *JobMaster) beginFigures(deploy Deploy) {
	begun := Measurement{Since: time.Now(), Live: true, Restored: len(deploy.States) > 0}
	m.measurable.Store(&measurable{begun, m.job.graph, m.deployments})
}

// keepFigures comes just before a Cancel, so that a job which has finished or failed can still say what it did.
func (m *JobMaster) keepFigures() {
	ending := m.measurable.Load()
	if ending == nil {
		return
	}
	final := &measurable{Measurement: ending.measure(), graph: ending.graph}
	final.Live = false
	m.measurable.Store(final)
}
