package taskmanager

import (
	"sync"

	"google.golang.org/grpc"

	"github.com/millrace-sql/millrace/cluster/internal/rpc"
)

// peerConnections keeps one connection to each TaskManager that some attempt has called. It is safe for concurrent use.
type peerConnections struct {
	trust     rpc.Trust
	mu        sync.Mutex
	bySession map[uint64]*sharedConnection
}

type sharedConnection struct {
	*grpc.ClientConn
	users int
}

// take returns the connection to host. The last release closes it. One that is released as dead is not handed out
// again, since TCP can take minutes to notice.
func (p *peerConnections) take(host *rpc.Host) (_ *grpc.ClientConn, release func(dead bool), _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared := p.bySession[host.Session]
	if shared == nil {
		connection, err := p.trust.Dial(host.Address)
		if err != nil {
			return nil, nil, err
		}
		shared = &sharedConnection{ClientConn: connection}
		p.bySession[host.Session] = shared
	}
	shared.users++
	return shared.ClientConn, func(dead bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if shared.users--; (dead || shared.users == 0) && p.bySession[host.Session] == shared {
			delete(p.bySession, host.Session)
		}
		if shared.users == 0 {
			_ = shared.Close() // This fails only if it is closed already.
		}
	}, nil
}
