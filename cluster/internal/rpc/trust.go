package rpc

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"net"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/millrace-sql/millrace/cluster/lobby"
)

const (
	// Whoever connects sees the key that a secret gives, and can guess at leisure. So it is long, and slow to try.
	minSecretBytes   = 16
	secretIterations = 100_000
)

// A Trust is how the processes of a cluster know each other. The zero Trust takes anyone, and encrypts nothing.
type Trust struct{ tls *tls.Config }

// TrustSecret trusts the processes that have the same secret. Each derives the same key from it, for mutual TLS,
// so the secret itself is never sent.
func TrustSecret(secret string) (Trust, error) {
	if len(secret) < minSecretBytes {
		return Trust{}, fmt.Errorf("the cluster secret needs at least %d bytes; make one with: openssl rand -hex 32", minSecretBytes)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("millrace cluster secret"), secretIterations, ed25519.SeedSize)
	if err != nil {
		return Trust{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "millrace"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<33, 0)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Trust{}, err
	}
	return mutual(tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}, func(chain []*x509.Certificate) error {
		if !key.Public().(ed25519.PublicKey).Equal(chain[0].PublicKey) {
			return errors.New("the other process does not have the same cluster secret")
		}
		return nil
	}), nil
}

// TrustAuthority trusts the processes whose certificates the authorities signed. Names are not compared,
// since a worker's address is seldom known when its certificate is made.
func TrustAuthority(own tls.Certificate, authorities *x509.CertPool) Trust {
	return mutual(own, func(chain []*x509.Certificate) error {
		options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
		for _, intermediate := range chain[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		_, err := chain[0].Verify(options)
		return err
	})
}

// mutual has both ends prove their keys, and judges the other's certificates by verify alone.
func mutual(own tls.Certificate, verify func(chain []*x509.Certificate) error) Trust {
	return Trust{&tls.Config{
		Certificates: []tls.Certificate{own}, MinVersion: tls.VersionTLS13,
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}}
}

// Guarded reports whether strangers are kept out.
func (t Trust) Guarded() bool { return t.tls != nil }

func (t Trust) credentials() credentials.TransportCredentials {
	if t.tls == nil {
		return insecure.NewCredentials()
	}
	return crowdLimited{credentials.NewTLS(t.tls), &lobby.Lobby{Size: lobby.DefaultSize}}
}

// crowdLimited credentials bound the handshakes under way at a server.
type crowdLimited struct {
	credentials.TransportCredentials
	strangers *lobby.Lobby
}

func (c crowdLimited) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	c.strangers.Enter(socket, func() { socket.Close() })
	defer c.strangers.Leave(socket)
	return c.TransportCredentials.ServerHandshake(socket)
}
