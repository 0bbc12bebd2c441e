package jobmaster

import (
	"log/slog"
	"strings"
	"testing"
)

type forgetfulStorage struct{ Storage }

func (forgetfulStorage) Save(Save) error { return nil }

func TestAPanicInAStepFailsTheJob(t *testing.T) {
	var job Job // It has no graph, so scheduling it panics.
	job.Phase = Paused
	m := New(Config{Storage: forgetfulStorage{}, Logger: slog.New(slog.DiscardHandler)}, job)
	m.Start()
	defer m.Stop()
	err := m.Resume()
	if status := m.Status(); err == nil || status.Phase != Failed || !strings.Contains(status.Cause.Message, "panic: runtime error") {
		t.Fatalf("RESUME gave %v and the status %+v, want the panic", err, status)
	}
}
