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

// start takes a connection up to its first ReadyForQuery.
func (c *conn) start() error {
	ctx, cancel := context.WithTimeoutCause(c.ctx, c.server.config.StartupTimeout,
		sql.Errorf(sql.QueryCanceled, "canceling startup: the client took longer than %s", c.server.config.StartupTimeout))
	defer cancel()
	c.inbox.ctx = ctx
	for {
		packet, err := c.readPacket()
		if err != nil {
			return err
		}
		switch binary.BigEndian.Uint32(packet) {
		case sslCode, gssCode:
			c.output = append(c.output, 'N')
			if err := c.flush(); err != nil {
				return err
			}
		case cancelCode:
			if request := new(pgproto3.CancelRequest); request.Decode(packet) == nil {
				c.server.cancel(request)
			}
			return errHungUp
		default:
			return c.open(packet)
		}
	}
}

// readPacket stands in for pgproto3's reader, which refuses the versions that a server must negotiate down.
func (c *conn) readPacket() ([]byte, error) {
	var length uint32
	if err := binary.Read(c.inbox, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length < 8 || length > maxStartupBytes {
		return nil, sql.Errorf(sql.ProtocolViolation, "invalid length of startup packet").
			WithHint("This port speaks the PostgreSQL protocol, without TLS.")
	}
	packet := make([]byte, length-4)
	_, err := io.ReadFull(c.inbox, packet)
	return packet, err
}

func (c *conn) open(packet []byte) error {
	asked := binary.BigEndian.Uint32(packet)
	if asked>>16 != 3 {
		return sql.Errorf(sql.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.2",
			asked>>16, uint16(asked))
	}
	var message pgproto3.StartupMessage
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30)
	if message.Decode(packet) != nil {
		return sql.Errorf(sql.ProtocolViolation, "invalid startup packet layout")
	}
	startup, extensions, err := readStartup(message.Parameters)
	if err != nil {
		return err
	}
	if refusal := c.server.config.Refusal; refusal != nil {
		return refusal
	}
	version := min(asked, pgproto3.ProtocolVersion32)
	if version != asked || len(extensions) > 0 {
		// Despite its name, the field holds the whole version.
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: version, UnrecognizedOptions: extensions})
	}
	c.send(&pgproto3.AuthenticationOk{})
	if c.session, err = c.server.config.Handler(startup, c); err != nil {
		return err
	}
	c.secret = make([]byte, longSecretBytes)
	if version < pgproto3.ProtocolVersion32 {
		c.secret = c.secret[:shortSecretBytes]
	}
	rand.Read(c.secret)
	c.server.register(c)
	c.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.secret})
	c.ready()
	return nil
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
