//go:build integration

package kafka

import (
	"os"
	"testing"
)

func realBroker(t *testing.T) string {
	if os.Getenv("MILLRACE_TEST_KAFKA") == "" {
		t.Skip("MILLRACE_TEST_KAFKA is not set")
	}
	t.Parallel()
	return os.Getenv("MILLRACE_TEST_KAFKA")
}

func TestWithRealBroker(t *testing.T) { runScenarios(t, realBroker(t)) }

func TestSecureListeners(t *testing.T) {
	r := newRig(t, realBroker(t))
	r.createTopic(1, nil)
	r.produce(numbered(0, 0, 1)...)
	sasl, tls, ca := os.Getenv("MILLRACE_TEST_KAFKA_SASL"), os.Getenv("MILLRACE_TEST_KAFKA_TLS"), os.Getenv("MILLRACE_TEST_KAFKA_CA")
	login := func(options ...string) []string {
		return append(options, "user", os.Getenv("MILLRACE_TEST_KAFKA_USER"), "password_env", "MILLRACE_TEST_KAFKA_PASSWORD")
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		r.equal(r.selectAll(r.table(declare(t, "n integer"), login("brokers", tls, "tls_ca_file", ca, "sasl_mechanism", mechanism)...)), "0")
		r.probe("refused the user or the password", "brokers", sasl, "sasl_mechanism", mechanism, "user", "millrace", "password", "hunter2")
	}
	r.probe("", login("brokers", sasl)...)
	r.probe("user and password", "brokers", sasl)
	r.probe("leave out user and password", login()...)
	r.probe("tls = true", login("brokers", tls)...)
	r.probe("tls_ca_file", login("brokers", tls, "tls", "true")...)
	_, err := r.table(declare(t, "n integer"), "transaction_timeout", "1 hour").newWriter(r.ctx, r.topic, defaultBatchBytes)
	r.fails(err, "transaction.max.timeout.ms")
}
