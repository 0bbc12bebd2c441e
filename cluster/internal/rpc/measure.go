package rpc

import (
	"context"
	"encoding/json"

	"github.com/millrace-sql/millrace/exec/gauge"
)

// A Reading is the answer of one TaskManager to a Measure, which may be yet to come.
type Reading struct {
	TaskManager string
	// done is closed once answer is set, or the stream has ended without one.
	done   chan struct{}
	answer *Figures
}

// Measure asks for the figures of the attempt's subtasks.
func (d *Deployment) Measure() *Reading {
	l := d.link
	r := &Reading{TaskManager: l.id, done: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deployments == nil {
		close(r.done)
		return r
	}
	l.lastToken++
	l.readings[l.lastToken] = r
	d.Send(&Command_Measure{Measure: &Measure{Token: l.lastToken}})
	return r
}

func (l *link) answer(figures *Figures) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.readings[figures.Token]; r != nil {
		delete(l.readings, figures.Token)
		r.answer = figures
		close(r.done)
	}
}

// Await returns the figures, or false if none have come by the end of ctx. Any number of goroutines may call it.
func (r *Reading) Await(ctx context.Context) (subtasks []gauge.Subtask, answered bool) {
	select {
	case <-r.done:
	case <-ctx.Done():
	}
	select {
	case <-r.done:
		answered = r.answer != nil && json.Unmarshal(r.answer.Subtasks, &subtasks) == nil
	default:
	}
	return subtasks, answered
}

// EncodeFigures answers a Measure.
func EncodeFigures(token uint64, subtasks []gauge.Subtask) *Figures {
	encoded, _ := json.Marshal(subtasks) // They hold only numbers, strings and times of the clock.
	return &Figures{Token: token, Subtasks: encoded}
}
