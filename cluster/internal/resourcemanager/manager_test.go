package resourcemanager

import "testing"

func TestOnlyATaskManagerThatNoJobNeedsIsRetired(t *testing.T) {
	r, job := New(func(Effect) {}), attempt(1, 1)
	for _, event := range []Event{Gathering{true}, register("x", 1), Requested{job, 1}} {
		r.Handle(event)
	}
	if r.Retire("x") {
		t.Fatal("retired while a job waits for the gathering to end")
	}
	if r.Handle(Gathering{false}); r.Retire("x") {
		t.Fatal("retired while a job holds its slot")
	}
	if r.Handle(Released{job}); !r.Retire("x") {
		t.Fatal("not retired although idle")
	}
	if r.Handle(Requested{attempt(2, 1), 1}); r.Lacking() != 1 {
		t.Error("a retired TaskManager's slot was offered")
	}
}
