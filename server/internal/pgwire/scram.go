package pgwire

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql"
)

const plainSCRAM, boundSCRAM = "SCRAM-SHA-256", "SCRAM-SHA-256-PLUS"

var errMalformedSCRAM = sql.Errorf(sql.ProtocolViolation, "malformed SCRAM message")

// authenticate has the client prove the user's password, if one is needed.
func (c *conn) authenticate(user string) (auth.Identity, error) {
	if c.server.config.Challenge == nil {
		return auth.Identity{Name: user}, nil
	}
	challenge, err := c.server.config.Challenge(user)
	if err == nil && challenge.Verifier != nil {
		err = c.exchangeSCRAM(challenge)
	}
	return challenge.Identity, err
}

func (c *conn) exchangeSCRAM(challenge auth.Challenge) error {
	// The name within the exchange is ignored, as in PostgreSQL: that of the startup message counts.
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return challenge.Verifier.StoredCredentials, nil })
	if err != nil {
		return err
	}
	mechanisms, binding := []string{plainSCRAM}, c.channelBinding()
	if binding.IsSupported() {
		mechanisms = []string{boundSCRAM, plainSCRAM}
	}
	conversation := verifier.NewConversationWithChannelBinding(binding)

	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}, &first); err != nil {
		return err
	}
	if !slices.Contains(mechanisms, first.AuthMechanism) {
		return sql.Errorf(sql.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	// The library's errors quote the message, in which a confused client may have put its password.
	answer, err := conversation.Step(string(first.Data))
	if err != nil || strings.HasPrefix(string(first.Data), "p=") != (first.AuthMechanism == boundSCRAM) {
		return errMalformedSCRAM
	}
	var final pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(answer)}, &final); err != nil {
		return err
	}
	if answer, err = conversation.Step(string(final.Data)); err != nil || !conversation.Valid() {
		c.server.config.Logger.Warn("password authentication failed", "user", challenge.Identity.Name, "client", c.socket.RemoteAddr())
		return challenge.Failure()
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(answer)})
	return nil
}

// channelBinding is empty without TLS, and for the certificates for which none is defined, such as Ed25519's.
func (c *conn) channelBinding() scram.ChannelBinding {
	if !c.encrypted() {
		return scram.ChannelBinding{}
	}
	asClientSees := tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.server.config.Certificate.Leaf}}
	binding, _ := scram.NewTLSServerEndpointBinding(&asClientSees)
	return binding
}

// ask reads the answer without the session's decoder, whose limit is too generous for a stranger.
func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.send(question)
	if err := c.flush(); err != nil {
		return err
	}
	kind, err := c.readExactly(1)
	if err != nil {
		return err
	}
	switch kind[0] {
	case 'p':
	case 'X':
		return errHungUp
	default:
		return sql.Errorf(sql.ProtocolViolation, "expected SASL response, got message type %d", kind[0])
	}
	body, err := c.readPacket(false)
	if err == nil && answer.Decode(body) != nil {
		return errMalformedSCRAM
	}
	return err
}
