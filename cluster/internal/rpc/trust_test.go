package rpc

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"

	"google.golang.org/grpc/status"
)

func TestBothEndsMustBelong(t *testing.T) {
	secret := func(text string) Trust {
		trust, err := TrustSecret(text)
		if err != nil {
			t.Fatal(err)
		}
		return trust
	}
	ours, theirs := secret("the secret of this cluster"), secret("the secret of another one")
	certified := func(holder, authority Trust) Trust {
		root, err := x509.ParseCertificate(authority.tls.Certificates[0].Certificate[0])
		if err != nil {
			t.Fatal(err)
		}
		pool := x509.NewCertPool()
		pool.AddCert(root)
		return TrustAuthority(holder.tls.Certificates[0], pool)
	}
	for name, c := range map[string]struct {
		server, client Trust
		meet           bool
	}{
		"one secret":               {ours, secret("the secret of this cluster"), true},
		"two secrets":              {ours, theirs, false},
		"a client with none":       {ours, Trust{}, false},
		"a server with none":       {Trust{}, ours, false},
		"a client with no key":     {ours, Trust{&tls.Config{InsecureSkipVerify: true}}, false},
		"a client with another":    {ours, certified(theirs, ours), false},
		"a server with another":    {certified(theirs, ours), ours, false},
		"one authority":            {certified(ours, ours), certified(ours, ours), true},
		"a client signed by other": {certified(ours, ours), certified(theirs, ours), false},
		"a server signed by other": {certified(theirs, ours), certified(ours, ours), false},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		stop := c.server.Refuse(listener, "heard")
		connection, err := c.client.Dial(listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		err = connection.Invoke(t.Context(), "/any/Call", &Stored{}, &Stored{})
		if met := status.Convert(err).Message() == "heard"; met != c.meet {
			t.Errorf("%s: %v", name, err)
		}
		connection.Close()
		stop()
	}
}
