package cluster

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/millrace-sql/millrace/cluster/internal/rpc"
)

// A Trust is how JobManagers and Workers know each other, on every connection between them. The zero Trust takes anyone.
type Trust = rpc.Trust

// TrustSecret trusts the processes that have the same secret.
func TrustSecret(secret string) (Trust, error) { return rpc.TrustSecret(secret) }

// TrustAuthority trusts the processes whose certificates the authorities signed.
func TrustAuthority(own tls.Certificate, authorities *x509.CertPool) Trust {
	return rpc.TrustAuthority(own, authorities)
}
