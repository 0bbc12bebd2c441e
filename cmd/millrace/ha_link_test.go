//go:build integration && unix

package main

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A netLink is a TCP proxy that stands for the network between two processes.
type netLink struct {
	address string
	// down makes it close each new connection.
	down atomic.Bool

	mu      sync.Mutex
	changed *sync.Cond
	// While one of these is above zero, that direction's bytes wait, as they do in a partition.
	requestsHeld, answersHeld int
	// conns holds both ends of each open connection.
	conns map[net.Conn]bool
}

func newNetLink(t testing.TB, target string) *netLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &netLink{address: listener.Addr().String(), conns: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	t.Cleanup(func() { listener.Close(); l.reset() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if l.down.Load() {
				client.Close()
				continue
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			l.change(func() { l.conns[client], l.conns[server] = true, true })
			go l.carry(client, server, &l.requestsHeld)
			go l.carry(server, client, &l.answersHeld)
		}
	}()
	return l
}

func (l *netLink) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.changed.Broadcast()
}

// carry also holds back the end of a connection. So a request can arrive long after its sender has given it up.
func (l *netLink) carry(from, to net.Conn, held *int) {
	defer l.change(func() { to.Close(); delete(l.conns, to) })
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		l.mu.Lock()
		for *held > 0 && l.conns[to] {
			l.changed.Wait()
		}
		l.mu.Unlock()
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// hold stops answers, and requests too unless oneWay, until release is called.
func (l *netLink) hold(oneWay bool) (release func()) {
	add := func(n int) {
		if l.answersHeld += n; !oneWay {
			l.requestsHeld += n
		}
	}
	l.change(func() { add(1) })
	return func() { l.change(func() { add(-1) }) }
}

// reset breaks every connection, and loses what they hold.
func (l *netLink) reset() {
	l.change(func() {
		for conn := range l.conns {
			conn.Close()
		}
		clear(l.conns)
	})
}
