package server

import (
	"errors"
	"fmt"
	"net"
)

// listen opens a port. Its errors name the flag of "millrace start" that sets the address.
func listen(flag, address string, insecure bool) (net.Listener, error) {
	resolved, err := resolve(flag, address, insecure)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s (%w); choose another address with %s", address, failed.Err, flag)
	}
	return listener, err
}

func resolve(flag, address string, insecure bool) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s takes HOST:PORT: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() && !insecure {
		return nil, fmt.Errorf("%s %s is open to other machines, but there is no authentication: anyone who connects "+
			"can change all data and read this machine's files; use 127.0.0.1, or add --insecure to allow that", flag, address)
	}
	return resolved, nil
}

// reachable returns an address to dial, which that of every interface is not.
func reachable(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}
