package kubernetes

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A pod is the part of Kubernetes's Pod that the provider reads.
type pod struct {
	Metadata struct {
		Name, DeletionTimestamp string
		Labels                  map[string]string
	}
	Status struct {
		Phase string
		cause
		Conditions []struct {
			Type, Status string
			cause
		}
		InitContainerStatuses, ContainerStatuses []container
	}
}

type container struct {
	Name  string
	State struct {
		Waiting    *cause
		Terminated *struct {
			ExitCode int
			cause
		}
	}
}

type cause struct{ Reason, Message string }

func (c cause) String() string {
	// A message can be the tail of a log, whose last lines say the most.
	const longest = 300
	message := strings.Join(strings.Fields(c.Message), " ")
	if len(message) > longest {
		message = "…" + strings.ToValidUTF8(message[len(message)-longest:], "")
	}
	return strings.Trim(c.Reason+": "+message, ": ")
}

func (p pod) ended() bool { return p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded" }

// slots is what the pod was created with, which may be under an earlier setting.
func (p pod) slots() int {
	slots, _ := strconv.Atoi(p.Metadata.Labels[slotsLabel])
	return max(slots, 1)
}

// trouble says why a pod is no registered worker.
func (p pod) trouble() string {
	subject := "pod " + p.Metadata.Name
	if p.Status.Reason != "" {
		return fmt.Sprintf("%s is %s (%s)", subject, p.Status.Phase, p.Status.cause)
	}
	for _, c := range append(p.Status.InitContainerStatuses, p.Status.ContainerStatuses...) {
		switch end := c.State.Terminated; {
		case end != nil && (end.ExitCode != 0 || p.Status.Phase == "Succeeded"):
			return fmt.Sprintf("%s: container %s exited with status %d (%s)", subject, c.Name, end.ExitCode, end.cause)
		case c.State.Waiting != nil:
			return fmt.Sprintf("%s: container %s waits (%s)", subject, c.Name, c.State.Waiting)
		}
	}
	for _, condition := range p.Status.Conditions {
		if condition.Type == "PodScheduled" && condition.Status == "False" {
			return fmt.Sprintf("%s has no node (%s)", subject, condition.cause)
		}
	}
	if p.Status.Phase == "Running" {
		return subject + " is Running, but is not registered with this JobManager"
	}
	return subject + " is " + cmp.Or(p.Status.Phase, "Pending")
}
