package server

import "testing"

func TestOnlyInsecureGoesBeyondLoopback(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:1": true, "127.0.0.2:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false,
	} {
		for _, insecure := range []bool{false, true} {
			if _, err := resolve("--listen", address, insecure); (err == nil) != (loopback || insecure) {
				t.Errorf("%s with insecure=%t gives %v", address, insecure, err)
			}
		}
	}
}
