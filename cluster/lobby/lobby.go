// Package lobby bounds the connections whose clients have not yet said who they are. A full lobby turns out the one
// that has waited longest, not the newcomer, so silent connections cannot keep honest clients out.
package lobby

import (
	"net"
	"slices"
	"sync"
)

// DefaultSize lets a pool open twice the default number of sessions at once.
const DefaultSize = 1000

// A Lobby is safe for concurrent use.
type Lobby struct {
	Size int

	mu      sync.Mutex
	waiting []stranger
}

type stranger struct {
	socket  net.Conn
	turnOut func()
}

// Enter adds a connection. Unless it leaves first, a later Enter may call turnOut, which must not block.
func (l *Lobby) Enter(socket net.Conn, turnOut func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) >= l.Size {
		l.waiting[0].turnOut()
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
	l.waiting = append(l.waiting, stranger{socket, turnOut})
}

// Leave does nothing for a connection that is not in the lobby.
func (l *Lobby) Leave(socket net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(s stranger) bool { return s.socket == socket })
}
