package jobmaster

import (
	"slices"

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
	case resourcemanager.Vacate:
		attempt, what = effect.Attempt, SlotsLeaving{}
	case resourcemanager.Revoke:
		attempt, what = effect.Attempt, Broke{sql.Errorf(sql.ConnectionFailure, "lost TaskManager %s", effect.TaskManager)}
	}
	return attempt, what
}

// command sends an effect that is meant for the TaskManagers of the attempt.
func (m *JobMaster) command(effect Effect) {
	var body rpc.CommandBody
	switch effect := effect.(type) {
	case Deploy:
		m.deploy(effect)
		m.beginFigures(effect)
		return
	case Cancel:
		m.keepFigures()
		rpc.CancelAll(m.deployments, m.releaseObjects)
		m.deployments = nil
	case Grant:
		body = &rpc.Command_Grant{Grant: &rpc.Grant{Seq: uint64(effect.Seq)}}
	case Trigger:
		body = &rpc.Command_Trigger{Trigger: rpc.EncodeBarrier(effect.Barrier)}
	case CatchUp:
		body = &rpc.Command_CatchUp{CatchUp: &rpc.CatchUp{Token: effect.Token}}
	case Completed:
		body = &rpc.Command_Completed{Completed: &rpc.Completed{Checkpoint: effect.Checkpoint}}
	}
	for _, deployment := range m.deployments {
		deployment.Send(body)
	}
}

func (m *JobMaster) deploy(deploy Deploy) {
	var prefix string
	prefix, m.releaseObjects = m.config.Storage.Reserve(deploy.Attempt)
	hosts := deploy.Placement.Hosts
	for group, host := range hosts {
		if slices.Index(hosts, host) == group {
			encoded := m.encodeDeploy(deploy, host, prefix)
			m.deployments = append(m.deployments, m.config.Gateway.Deploy(host.Session, uint64(deploy.Attempt.Job), deploy.Attempt.Number, encoded))
		}
	}
}

func (m *JobMaster) encodeDeploy(deploy Deploy, to resourcemanager.Host, objectPrefix string) *rpc.Deploy {
	encoded := &rpc.Deploy{JobGraph: m.config.JobGraph, Seq: uint64(deploy.Seq), ObjectPrefix: objectPrefix, Time: deploy.Time}
	hosts := deploy.Placement.Hosts
	for group, host := range hosts {
		encoded.Slots = append(encoded.Slots, uint32(deploy.Placement.Slots[group]))
		encoded.Hosts = append(encoded.Hosts, &rpc.Host{Id: host.ID, Address: host.Address, Session: host.Session})
	}
	subtasks := m.job.graph.Subtasks
	for position, state := range deploy.States {
		if position < len(subtasks) && hosts[subtasks[position].Group] != to {
			state = nil
		}
		encoded.States = append(encoded.States, &rpc.State{Parts: rpc.EncodeParts(state)})
	}
	return encoded
}
