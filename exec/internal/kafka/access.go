package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

const jaasKey = "properties.sasl.jaas.config"

var (
	jaasSetting = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape  = regexp.MustCompile(`\\(.)`)
)

// access says how to reach the brokers, and as whom.
type access struct {
	brokers  []string
	clientID string

	tls                       bool
	caFile, certFile, keyFile string

	// mechanism is empty without SASL.
	mechanism, user string
	password, jaas  option.Secret
}

func readAccess(o *option.Set) access {
	key := o.Spelled("brokers", "properties.bootstrap.servers", "bootstrap.servers", "bootstrap_servers")
	a := access{brokers: list(o.Required(key, "localhost:9092")), clientID: cmp.Or(flinkText(o, "properties.client.id"), "millrace")}
	for i, broker := range a.brokers {
		if _, address, hasProtocol := strings.Cut(broker, "://"); hasProtocol {
			a.brokers[i] = address
		}
	}
	if strings.Contains(o.Values[key], "@") {
		o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" must hold no user or password`, key).
			WithHint("Give them as user and password."))
	} else if len(a.brokers) == 0 || kgo.ValidateOpts(kgo.SeedBrokers(a.brokers...)) != nil {
		o.Invalid(key, "It must be a list such as 'kafka-1:9092,kafka-2:9092'.")
	}
	protocol := flinkChoice(o, "properties.security.protocol", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
	a.readTLS(o, strings.HasSuffix(protocol, "ssl"))
	a.readSASL(o, strings.HasPrefix(protocol, "sasl"))
	return a
}

func (a *access) readTLS(o *option.Set, wanted bool) {
	a.caFile = o.Text(o.Spelled("tls_ca_file", "properties.ssl.truststore.location"), "")
	a.certFile = o.Text(o.Spelled("tls_cert_file", "properties.ssl.keystore.location"), "")
	a.keyFile = o.Text("tls_key_file", a.certFile)
	flinkChoice(o, "properties.ssl.truststore.type", "pem")
	flinkChoice(o, "properties.ssl.keystore.type", "pem")
	wanted = wanted || a.caFile != "" || a.keyFile != ""
	if a.tls = o.Flag("tls", wanted); wanted && !a.tls {
		o.Invalid("tls", "The other options ask for TLS.")
	}
	if a.keyFile != "" && a.certFile == "" {
		o.Required("tls_cert_file", "client.pem")
	}
}

func (a *access) readSASL(o *option.Set, wanted bool) {
	a.mechanism = o.Choice(o.Spelled("sasl_mechanism", "properties.sasl.mechanism"), "plain", "scram-sha-256", "scram-sha-512")
	a.user, a.password = o.Text(o.Spelled("user", "username"), ""), o.Secret("password")
	for _, suffix := range []string{"", "_file", "_env"} {
		if _, given := o.Values[jaasKey+suffix]; given {
			a.jaas = o.Secret(jaasKey)
		}
	}
	switch hasOwn := a.user != "" || a.password.Given(); {
	case a.jaas.Given() && hasOwn:
		o.Fail("connector", sql.Errorf(sql.InvalidParameterValue, `option "%s" excludes "user" and "password"`, jaasKey))
	case a.jaas.Given():
	case !wanted && !hasOwn && a.mechanism == "":
		return
	case o.Required(o.Spelled("user", "username"), "millrace") != "" && !a.password.Given():
		o.Required("password_file", "/run/secrets/kafka")
	}
	a.mechanism = cmp.Or(a.mechanism, "plain")
}

// credentials are looked up for each connection, so a password can change while a query runs.
func (a *access) credentials() (user, password string, err error) {
	if !a.jaas.Given() {
		password, err = a.password.Reveal()
		return a.user, password, err
	}
	config, err := a.jaas.Reveal()
	settings := map[string]string{}
	for _, match := range jaasSetting.FindAllStringSubmatch(config, -1) {
		settings[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3]+match[4], "$1")
	}
	if user, password = settings["username"], settings["password"]; err == nil && (user == "" || password == "") {
		err = sql.Errorf(sql.InvalidParameterValue, `option "%s" names no username and password`, jaasKey).
			WithHint(`Write it as 'org.apache.kafka.common.security.plain.PlainLoginModule required username="…" password="…";'.`)
	}
	return user, password, err
}

func (a *access) sasl() sasl.Mechanism {
	scramAuth := func(context.Context) (auth scram.Auth, err error) {
		auth.User, auth.Pass, err = a.credentials()
		return auth, err
	}
	switch a.mechanism {
	case "scram-sha-256":
		return scram.Sha256(scramAuth)
	case "scram-sha-512":
		return scram.Sha512(scramAuth)
	default:
		return plain.Plain(func(context.Context) (auth plain.Auth, err error) {
			auth.User, auth.Pass, err = a.credentials()
			return auth, err
		})
	}
}

func (a *access) tlsConfig() (*tls.Config, error) {
	const hint = "It must be a PEM file that every millrace process can read. keytool and openssl convert a JKS or PKCS #12 store."
	config := &tls.Config{}
	if a.caFile != "" {
		certificates, err := option.ReadFile("tls_ca_file", a.caFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, sql.Errorf(sql.ConfigFileError, "file %q holds no certificate", a.caFile).WithHint(hint)
		}
	}
	if a.certFile != "" {
		chain, chainErr := option.ReadFile("tls_cert_file", a.certFile)
		key, keyErr := option.ReadFile("tls_key_file", a.keyFile)
		if err := cmp.Or(chainErr, keyErr); err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(chain, key)
		if err != nil {
			return nil, sql.Errorf(sql.ConfigFileError, `could not load options "tls_cert_file" and "tls_key_file": %v`, err).WithHint(hint)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// backoff is the pause after so many failures in a row.
func backoff(failures int) time.Duration {
	return min(10*time.Millisecond<<min(failures, 10), time.Second)
}

// impatient suits a statement, which tries each broker but waits for none to come back.
func (a *access) impatient() kgo.Opt { return kgo.RequestRetries(len(a.brokers) + 4) }

// connect opens no connection before the first request.
func (a *access) connect(more ...kgo.Opt) (*cluster, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(a.brokers...), kgo.ClientID(a.clientID), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(backoff), kgo.MetadataMinAge(250 * time.Millisecond),
	}
	if a.tls {
		config, err := a.tlsConfig()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if a.mechanism != "" {
		if _, _, err := a.credentials(); err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(a.sasl()))
	}
	client, err := kgo.NewClient(append(options, more...)...)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid options for Kafka: %v", err)
	}
	return &cluster{Client: client, access: a}, nil
}
