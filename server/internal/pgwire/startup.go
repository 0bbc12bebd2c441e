package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// A first packet starts with a protocol version or with one of these.
	cancelCode = 80877102
	sslCode    = 80877103
	gssCode    = 80877104

	// maxStartupBytes is PostgreSQL's limit.
	maxStartupBytes = 10_000
	// A cancel key has a fixed length before protocol 3.2.
	shortSecretBytes, longSecretBytes = 4, 32
)

var errCrowded = sql.Errorf(sql.TooManyConnections, "too many connections are waiting to authenticate")

// start takes a connection up to its first ReadyForQuery.
func (c *conn) start() error {
	startup, version, err := c.identify()
	if err != nil {
		return err
	}
	c.secret = make([]byte, longSecretBytes)
	if version < pgproto3.ProtocolVersion32 {
		c.secret = c.secret[:shortSecretBytes]
	}
	rand.Read(c.secret)
	if err := c.server.register(c); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	c.readAhead()
	if c.session, err = c.server.config.Handler(startup, c); err != nil {
		return err
	}
	c.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.secret})
	c.ready()
	return nil
}

// identify finds out who the client is. Until then it has little time, and only one small packet is held for it.
func (c *conn) identify() (_ Startup, version uint32, _ error) {
	socket, limit := c.socket, c.server.config.StartupTimeout
	c.server.strangers.Enter(socket, func() { c.end(errCrowded) })
	defer c.server.strangers.Leave(socket)
	defer time.AfterFunc(limit, func() {
		c.end(sql.Errorf(sql.QueryCanceled, "canceling startup: the client took longer than %s", limit))
	}).Stop()
	defer context.AfterFunc(c.ctx, func() { _ = socket.SetReadDeadline(time.Now()) })()

	for answered := map[uint32]bool{}; ; {
		packet, err := c.readPacket(len(answered) == 0)
		if err != nil {
			return Startup{}, 0, err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelCode:
			if request := new(pgproto3.CancelRequest); request.Decode(packet) == nil {
				c.server.cancel(request)
			}
			return Startup{}, 0, errHungUp
		case code != sslCode && code != gssCode, answered[code], c.encrypted():
			return c.greet(packet)
		default:
			answered[code] = true
			if err := c.answerEncryption(code); err != nil {
				return Startup{}, 0, err
			}
		}
	}
}

// readPacket stands in for pgproto3's reader, which refuses the versions that a server must negotiate down.
// In place of the first packet there may be a TLS handshake.
func (c *conn) readPacket(first bool) ([]byte, error) {
	head, err := c.readExactly(4)
	if err != nil {
		return nil, err
	}
	if first && head[0] == tlsHandshake && c.server.config.Certificate != nil {
		if err := c.encrypt(head); err != nil {
			return nil, err
		}
		return c.readPacket(false)
	}
	length := binary.BigEndian.Uint32(head)
	if length < 8 || length > maxStartupBytes {
		return nil, sql.Errorf(sql.ProtocolViolation, "invalid length of startup packet").
			WithHint("This port speaks the PostgreSQL protocol, in which a packet has at most %d bytes before authentication.", maxStartupBytes)
	}
	return c.readExactly(int(length - 4))
}

func (c *conn) readExactly(length int) ([]byte, error) {
	data := make([]byte, length)
	if _, err := io.ReadFull(c.socket, data); err != nil {
		return nil, errHungUp
	}
	return data, nil
}

// greet reads the startup message, and authenticates the user that it names.
func (c *conn) greet(packet []byte) (startup Startup, version uint32, _ error) {
	asked := binary.BigEndian.Uint32(packet)
	if asked>>16 != 3 {
		return startup, 0, sql.Errorf(sql.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.2",
			asked>>16, uint16(asked))
	}
	var message pgproto3.StartupMessage
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30)
	if message.Decode(packet) != nil {
		return startup, 0, sql.Errorf(sql.ProtocolViolation, "invalid startup packet layout")
	}
	startup, extensions, err := readStartup(message.Parameters)
	switch {
	case err != nil:
		return startup, 0, err
	case c.server.config.Refusal != nil:
		return startup, 0, c.server.config.Refusal
	case c.server.config.Certificate != nil && !c.encrypted():
		return startup, 0, errNeedsTLS
	}
	version = min(asked, pgproto3.ProtocolVersion32)
	if version != asked || len(extensions) > 0 {
		// Despite its name, the field holds the whole version.
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: version, UnrecognizedOptions: extensions})
	}
	startup.Identity, err = c.authenticate(startup.User)
	return startup, version, err
}

// readStartup also returns the protocol extensions asked for, none of which is known.
func readStartup(parameters map[string]string) (startup Startup, extensions []string, err error) {
	startup = Startup{User: parameters["user"], Database: cmp.Or(parameters["database"], parameters["user"])}
	if startup.User == "" {
		return startup, nil, sql.Errorf(sql.InvalidAuthorization, "no PostgreSQL user name specified in startup packet")
	}
	if startup.Settings, err = readOptions(parameters["options"]); err != nil {
		return startup, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		switch {
		case name == "user" || name == "database" || name == "options":
		case strings.HasPrefix(name, "_pq_."):
			extensions = append(extensions, name)
		default:
			startup.Settings[strings.ToLower(name)] = parameters[name]
		}
	}
	startup.User, startup.Database = printable(startup.User), printable(startup.Database)
	return startup, extensions, nil
}

// readOptions reads "-c name=value --name=value …", in which a backslash keeps a space.
func readOptions(options string) (map[string]string, error) {
	settings := map[string]string{}
	// No NUL can be in the text, so one stands for a kept space.
	for word := range strings.FieldsSeq(strings.NewReplacer(`\\`, `\`, `\ `, "\x00").Replace(options)) {
		if word == "-c" {
			continue
		}
		word = strings.ReplaceAll(word, "\x00", " ")
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "=")
		if !ok {
			return nil, sql.Errorf(sql.SyntaxError, "invalid command-line argument for server process: %s", word)
		}
		settings[strings.ToLower(strings.ReplaceAll(name, "-", "_"))] = value
	}
	return settings, nil
}
