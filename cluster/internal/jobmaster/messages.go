package jobmaster

import (
	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/sql"
)

// FromReport translates what a TaskManager says about an attempt. The Happening is nil for anything else.
func FromReport(report *rpc.Report) (executiongraph.Attempt, Happening) {
	attempt := executiongraph.Attempt{Job: executiongraph.JobID(report.Job), Number: report.Attempt}
	switch body := report.Body.(type) {
	case *rpc.Report_Ack:
		subtask, ack := body.Ack.Decode()
		return attempt, Acked{subtask, ack}
	case *rpc.Report_SourceEnd:
		return attempt, SourceEnded{int(body.SourceEnd.Subtask)}
	case *rpc.Report_CaughtUp:
		return attempt, CaughtUp{int(body.CaughtUp.Subtask), body.CaughtUp.Token}
	case *rpc.Report_Failure:
		return attempt, Broke{body.Failure.Decode()}
	default:
		return attempt, nil
	}
}

// FromResourceManager translates what the ResourceManager says about an attempt.
func FromResourceManager(effect resourcemanager.Effect) (attempt executiongraph.Attempt, what Happening) {
	switch effect := effect.(type) {
	case resourcemanager.Offer:
		attempt, what = effect.Attempt, SlotsOffered{effect.Placement}
	case resourcemanager.Lack:
		attempt, what = effect.Attempt, SlotsLacking{effect}
	case resourcemanager.Revoke:
		attempt, what = effect.Attempt, Broke{sql.Errorf(sql.InsufficientResources, "lost TaskManager %s", effect.TaskManager)}
	}
	return attempt, what
}

// command sends an effect that is meant for a TaskManager.
func (m *JobMaster) command(effect Effect) {
	var target Target
	command := &rpc.Command{}
	switch effect := effect.(type) {
	case Deploy:
		var prefix string
		prefix, m.releaseObjects = m.config.Storage.Reserve(effect.Attempt)
		target, command.Body = effect.Target, &rpc.Command_Deploy{Deploy: m.encodeDeploy(effect, prefix)}
	case Grant:
		target, command.Body = effect.Target, &rpc.Command_Grant{Grant: &rpc.Grant{Seq: uint64(effect.Seq)}}
	case Trigger:
		barrier := effect.Barrier
		trigger := &rpc.Trigger{Checkpoint: barrier.Checkpoint, Seq: uint64(barrier.Seq), Time: barrier.Time, Lead: barrier.Lead}
		target, command.Body = effect.Target, &rpc.Command_Trigger{Trigger: trigger}
	case CatchUp:
		target, command.Body = effect.Target, &rpc.Command_CatchUp{CatchUp: &rpc.CatchUp{Token: effect.Token}}
	case Completed:
		target, command.Body = effect.Target, &rpc.Command_Completed{Completed: &rpc.Completed{Checkpoint: effect.Checkpoint}}
	case Cancel:
		m.config.Gateway.Cancel(effect.TaskManager, uint64(effect.Attempt.Job), effect.Attempt.Number, m.releaseObjects)
		return
	}
	command.Job, command.Attempt = uint64(target.Attempt.Job), target.Attempt.Number
	m.config.Gateway.Send(target.TaskManager, command)
}

func (m *JobMaster) encodeDeploy(deploy Deploy, objectPrefix string) *rpc.Deploy {
	encoded := &rpc.Deploy{JobGraph: m.config.JobGraph, Seq: uint64(deploy.Seq), ObjectPrefix: objectPrefix, Time: deploy.Time}
	for _, slot := range deploy.Slots {
		encoded.Slots = append(encoded.Slots, uint32(slot))
	}
	for _, state := range deploy.States {
		encoded.States = append(encoded.States, &rpc.State{Parts: rpc.EncodeParts(state)})
	}
	return encoded
}
