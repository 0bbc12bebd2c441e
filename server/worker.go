package server

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
)

// DefaultWorkerRPC takes a free port, so that TaskManagers on one machine need no flags.
const DefaultWorkerRPC = "127.0.0.1:0"

// A WorkerConfig says how to run a TaskManager. Its Address may be a bare host, which takes the port of RPC.
type WorkerConfig struct {
	cluster.WorkerOptions
	// RPC is the address at which to listen for other TaskManagers.
	RPC string
	// Membership sets the Trust of WorkerOptions.
	Membership Membership
	// Reach sets the Policy of WorkerOptions. What it leaves out is the JobManager's.
	Reach Reach
	// Insecure allows an address beyond loopback without Membership.
	Insecure bool
}

// StartWorker runs a TaskManager, which joins a JobManager in the background.
func StartWorker(config WorkerConfig) (_ *cluster.Worker, err error) {
	if config.Trust, err = config.Membership.trust(); err != nil {
		return nil, err
	}
	listener, err := clusterPort(cmp.Or(config.RPC, DefaultWorkerRPC), config.Insecure || config.Trust.Guarded()).listen()
	if err != nil {
		return nil, err
	}
	config.Policy, err = config.Reach.policy(beyondLoopback(listener), config.DataDir, config.Membership.Secret.File, config.Membership.Key)
	if err == nil {
		config.Address, err = advertised(config.Address, listener.Addr().(*net.TCPAddr))
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	return cluster.StartWorker(listener, config.WorkerOptions)
}

// advertised returns the HOST:PORT at which peers reach a TaskManager that listens on bound.
func advertised(given string, bound *net.TCPAddr) (address string, err error) {
	if _, port, err := net.SplitHostPort(given); err == nil {
		if number, err := net.LookupPort("tcp", port); err != nil || number == 0 {
			return "", fmt.Errorf("--advertise takes HOST or HOST:PORT, and %q is not a port", port)
		}
		return given, nil
	}
	host := strings.Trim(given, "[]")
	switch {
	case host != "":
	case bound.IP.IsUnspecified():
		host, err = os.Hostname()
	default:
		host = bound.IP.String()
	}
	return net.JoinHostPort(host, fmt.Sprint(bound.Port)), err
}
