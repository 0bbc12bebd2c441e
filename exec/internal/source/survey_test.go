package source

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/driver"
)

type panickingFollower struct{ driver.Follower }

func (panickingFollower) Survey(context.Context) ([]driver.Extent, error) { panic("on purpose") }

func TestAPanicInASurveyIsItsError(t *testing.T) {
	s := startSurveyor(t.Context(), panickingFollower{}, func() {})
	<-s.done
	if got := s.take(); got.err == nil || !strings.Contains(got.err.Error(), "panic: on purpose") {
		t.Fatalf("got %v, want the panic", got.err)
	}
}
