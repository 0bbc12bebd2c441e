package pgwire

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"

	"github.com/millrace-sql/millrace/sql"
)

// tlsHandshake is the first byte from a client that starts TLS without asking, as sslnegotiation=direct does.
const tlsHandshake = 0x16

var errNeedsTLS = sql.Errorf(sql.InvalidAuthorization, "this server accepts only connections with TLS").
	WithHint("Connect with sslmode=require, or better sslmode=verify-full.")

// answerEncryption answers a request for TLS or for GSSAPI.
func (c *conn) answerEncryption(code uint32) error {
	agreed := code == sslCode && c.server.config.Certificate != nil
	answer := byte('N')
	if agreed {
		answer = 'S'
	}
	c.output = append(c.output, answer)
	if err := c.flush(); err != nil || !agreed {
		return err
	}
	return c.encrypt(nil)
}

// encrypt puts the socket inside TLS. begun is what has been read of the handshake.
// Nothing else has been read ahead, so no byte sent in the clear can pass for encrypted.
func (c *conn) encrypt(begun []byte) error {
	secured := tls.Server(rewound{c.socket, io.MultiReader(bytes.NewReader(begun), c.socket)},
		&tls.Config{Certificates: []tls.Certificate{*c.server.config.Certificate}, NextProtos: []string{"postgresql"}})
	if c.socket = secured; secured.Handshake() != nil {
		return errHungUp
	}
	return nil
}

// A rewound connection gives again what has been read of it.
type rewound struct {
	net.Conn
	whole io.Reader
}

func (r rewound) Read(p []byte) (int, error) { return r.whole.Read(p) }

func (c *conn) encrypted() bool {
	_, ok := c.socket.(*tls.Conn)
	return ok
}
