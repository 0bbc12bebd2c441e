package rest

import (
	"log/slog"
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/cluster/report"
	"github.com/millrace-sql/millrace/exec/gauge"
)

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gaugeOf(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("millrace_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counterOf(name, help string, labels ...string) metric {
	return metric{gaugeOf(name+"_total", help, labels...).desc, prometheus.CounterValue}
}

var (
	states         = []cluster.State{cluster.Created, cluster.Running, cluster.Restarting, cluster.Paused, cluster.Finished, cluster.Failed}
	subtaskLabels  = []string{"query", "task", "subtask"}
	operatorLabels = []string{"query", "task", "operator", "name"}

	taskManagerCount = gaugeOf("task_managers", "TaskManagers that have joined.")
	slotCount        = gaugeOf("slots", "Slots of all TaskManagers.")
	freeSlotCount    = gaugeOf("free_slots", "Slots that no query holds.")

	queryState    = gaugeOf("query_state", "1 for the state that a query is in, and 0 for the others.", "query", "state")
	queryProblem  = gaugeOf("query_problem", "1 for each kind of problem that a query's diagnosis finds.", "query", "kind")
	queryRestarts = counterOf("query_restarts", "Restarts after a failure.", "query")
	rowsRead      = counterOf("query_rows_read", "Rows read from the sources, as of the last checkpoint.", "query")
	rowsWritten   = counterOf("query_rows_written", "Rows written to the sink, as of the last checkpoint.", "query")
	rowsRejected  = gaugeOf("query_rejected_rows", "Rows in millrace.rejected_rows.", "query")
	watermarkLag  = gaugeOf("query_watermark_lag_seconds", "How far the last checkpoint's watermark is behind the clock.", "query")
	openWindows   = gaugeOf("query_open_windows", "Groups that wait for the watermark.", "query")

	checkpointTime     = gaugeOf("checkpoint_timestamp_seconds", "When the last checkpoint completed.", "query")
	checkpointDuration = gaugeOf("checkpoint_duration_seconds", "How long the last checkpoint took.", "query")
	checkpointBytes    = gaugeOf("checkpoint_bytes", "State and rows written for the last checkpoint.", "query")

	sourceLag = map[gauge.Unit]metric{
		gauge.Records: gaugeOf("source_lag_records", "Records that a source has yet to read.", "query", "task", "table"),
		gauge.Bytes:   gaugeOf("source_lag_bytes", "Bytes that a source has yet to read.", "query", "task", "table"),
	}

	busyTime          = counterOf("subtask_busy_seconds", "Time spent working.", subtaskLabels...)
	backpressuredTime = counterOf("subtask_backpressured_seconds", "Time spent waiting for the next task, or storage, to take rows.", subtaskLabels...)

	operatorRowsIn  = counterOf("operator_rows_in", "Rows taken since the query last started.", operatorLabels...)
	operatorRowsOut = counterOf("operator_rows_out", "Rows given since the query last started.", operatorLabels...)
	stateInMemory   = gaugeOf("operator_state_bytes", "State in memory.", operatorLabels...)
	stateOnDisk     = gaugeOf("operator_spilled_bytes", "State on disk.", operatorLabels...)
)

// serveMetrics takes its figures afresh for each scrape, so nothing is left behind of a query that was dropped.
func (a *API) serveMetrics(w http.ResponseWriter, r *http.Request) {
	jobs, err := a.observeAll(r.Context())
	if err != nil {
		respond(w, nil, err)
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(scrape{a.engine.Cluster.TaskManagers(), jobs}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(a.logger.Handler(), slog.LevelError)}).ServeHTTP(w, r)
}

// A scrape is a prometheus.Collector of figures that have been taken.
type scrape struct {
	workers []cluster.TaskManager
	jobs    []observed
}

func (scrape) Describe(chan<- *prometheus.Desc) {}

func (s scrape) Collect(metrics chan<- prometheus.Metric) {
	out := samples(metrics)
	total, free := countSlots(s.workers)
	out.add(taskManagerCount, float64(len(s.workers)))
	out.add(slotCount, float64(total))
	out.add(freeSlotCount, float64(free))
	for _, j := range s.jobs {
		out.addQuery(j)
		if j.figures.Live {
			for position := range j.figures.Tasks {
				out.addTask(j.figures, position)
			}
		}
	}
}

type samples chan<- prometheus.Metric

func (out samples) add(m metric, value float64, labels ...string) {
	sample, err := prometheus.NewConstMetric(m.desc, m.kind, value, labels...)
	if err != nil {
		sample = prometheus.NewInvalidMetric(m.desc, err)
	}
	out <- sample
}

func (out samples) addQuery(j observed) {
	for _, state := range states {
		value := 0.0
		if state == j.State {
			value = 1
		}
		out.add(queryState, value, j.Name, string(state))
	}
	var problems []report.Kind
	for _, finding := range j.figures.Findings {
		if finding.Problem && !slices.Contains(problems, finding.Kind) {
			problems = append(problems, finding.Kind)
			out.add(queryProblem, 1, j.Name, string(finding.Kind))
		}
	}
	out.add(queryRestarts, float64(j.Restarts), j.Name)
	out.add(rowsRead, float64(j.RowsRead), j.Name)
	out.add(rowsWritten, float64(j.RowsWritten), j.Name)
	out.add(rowsRejected, float64(j.RejectedRows), j.Name)
	out.add(openWindows, float64(j.OpenWindows), j.Name)
	if millis := j.watermarkLagMillis(); millis != nil {
		out.add(watermarkLag, float64(*millis)/1000, j.Name)
	}
	if done := j.Checkpoints(); len(done) > 0 {
		last := done[len(done)-1]
		out.add(checkpointTime, float64(last.CompletedAt.UnixMilli())/1000, j.Name)
		out.add(checkpointDuration, last.Duration.Seconds(), j.Name)
		out.add(checkpointBytes, float64(last.Bytes), j.Name)
	}
}

func (out samples) addTask(job *report.Job, position int) {
	task, id := job.Tasks[position], vertexID(position)
	for _, s := range task.Subtasks {
		out.add(busyTime, s.Total.Busy.Seconds(), job.Name, id, strconv.Itoa(s.Index))
		out.add(backpressuredTime, (s.Total.Blocked + s.Total.Storing).Seconds(), job.Name, id, strconv.Itoa(s.Index))
	}
	// A sum that lacks a subtask would read as a counter's reset, and then as a burst.
	if len(task.Subtasks) < task.Parallelism {
		return
	}
	if source := job.Graph.Tasks[position].Operators[0].Source; source != nil {
		for unit, lag := range task.Lag() {
			out.add(sourceLag[unit], float64(lag), job.Name, id, source.Table.Name)
		}
	}
	for _, op := range task.Operators {
		labels := []string{job.Name, id, strconv.Itoa(op.ID), op.Title}
		out.add(operatorRowsIn, float64(op.Total.RowsIn), labels...)
		out.add(operatorRowsOut, float64(op.Total.RowsOut), labels...)
		out.add(stateInMemory, float64(op.StateBytes), labels...)
		out.add(stateOnDisk, float64(op.SpilledBytes), labels...)
	}
}
