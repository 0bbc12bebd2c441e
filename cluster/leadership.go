package cluster

import "net"

// leadership is this process's right to serve and change the metadata. Closing the metadata gives it up.
type leadership struct {
	lost    <-chan struct{}
	leading func() error
}

// Deposed closes when another JobManager may take over. The caller should then Close. Without etcd it never does.
func (l leadership) Deposed() <-chan struct{} { return l.lost }

// Leading fails with 57P01 once what the Cluster shows may be stale, which can be before Deposed closes.
// Call it before each read for a client. It does no I/O.
func (l leadership) Leading() error { return l.leading() }

// RefuseWorkers is ServeWorkers for a standby, which has no Cluster yet. Stop closes listener.
func RefuseWorkers(listener net.Listener, trust Trust) (stop func()) {
	return trust.Refuse(listener, "it is a standby")
}
