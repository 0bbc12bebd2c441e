package server

import (
	"errors"
	"fmt"
	"net"
)

// A port is an address to listen on.
type port struct {
	// flag is the one that sets address, for messages.
	flag, address string
	// lacks names the flags that would guard the port. It is empty if it is guarded, or need not be.
	lacks string
}

func clientPort(flag, address string, guarded bool) port {
	if guarded {
		return port{flag: flag, address: address}
	}
	return port{flag, address, "--password-file"}
}

func clusterPort(address string, guarded bool) port {
	if guarded {
		return port{flag: "--rpc", address: address}
	}
	return port{"--rpc", address, "--cluster-secret-file (or --rpc-cert)"}
}

func (p port) listen() (net.Listener, error) {
	resolved, err := p.resolve()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s (%w); choose another address with %s", p.address, failed.Err, p.flag)
	}
	return listener, err
}

func (p port) resolve() (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", p.address)
	if err != nil {
		return nil, fmt.Errorf("%s takes HOST:PORT: %w", p.flag, err)
	}
	if !resolved.IP.IsLoopback() && p.lacks != "" {
		return nil, fmt.Errorf("%s %s is open to other machines, and anyone who connects could read and change all data; "+
			"give %s, use 127.0.0.1, or add --insecure to allow that", p.flag, p.address, p.lacks)
	}
	return resolved, nil
}

// beyondLoopback is false of a nil listener.
func beyondLoopback(listener net.Listener) bool {
	return listener != nil && !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
}

// reachable returns an address to dial, which that of every interface is not.
func reachable(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}
