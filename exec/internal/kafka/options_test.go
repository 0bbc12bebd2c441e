package kafka

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-sql/millrace/sql"
)

func TestWrongOptions(t *testing.T) {
	r := &rig{TB: t, ctx: t.Context(), brokers: "127.0.0.1:1", topic: "orders"}
	for _, c := range []struct{ columns, options, want string }{
		{"n integer", "brokers=", `needs the option "brokers"`},
		{"n integer", "brokers=a:b", "It must be a list"},
		{"n integer", "brokers=ada:hunter2@kafka", "must hold no user or password"},
		{"n integer", "topic=", `needs the option "topic"`},
		{"n integer", "topic=a*", "use topic_pattern"},
		{"n integer", "topic= topic_pattern=a)(b", "regular expression"},
		{"n integer", "properties.bootstrap.servers=a", "also given as"},
		{"n integer", "scan.startup.mod=latest-offset", `Perhaps you meant "scan.startup.mode"`},
		{"n integer", "start=lastest", `Perhaps you meant "latest"`},
		{"n integer", "start=timestamp", "scan.startup.timestamp-millis"},
		{"n integer", "start=group", "group_id"},
		{"n integer", "start=specific-offsets scan.startup.specific-offsets=partition:0,offset:1x", "Write it as"},
		{"n integer", "properties.isolation.level=read_uncommitted", "read_committed"},
		{"n integer", "format=avro", `needs the option "registry"`},
		{"n integer", "format=avro registry=http://ada:hunter2@host", "must hold no user or password"},
		{"n integer", "format=protobuf", "not supported"},
		{"n integer", "delimiter=;", "only to format csv"},
		{"n integer", "user=ada", "password"},
		{"n integer", "password=hunter2", `needs the option "user"`},
		{"n integer", "tls=false tls_ca_file=ca.pem", "ask for TLS"},
		{"n integer", "key_fields=m", `no column "m"`},
		{"n integer", "key_format=json", "key_fields"},
		{"n integer", "connector=upsert-kafka", "needs a PRIMARY KEY"},
		{"n integer key,m text", "connector=upsert-kafka key_fields=m", "the key is the PRIMARY KEY"},
		{"n integer,m text", "format=raw", "one column, not 2"},
		{"n bigint from ofset", "", `Perhaps you meant "offset"`},
		{"n text from timestamp", "", "Declare it as timestamp"},
		{"n bigint from offset", "", "Declare the column VIRTUAL"},
		{"n integer key", "", "accepts only inserts"},
		{"n integer", "topic=a;b", "single topic"},
	} {
		var options []string
		for option := range strings.FieldsSeq(c.options) {
			options = append(options, strings.SplitN(option, "=", 2)...)
		}
		table, err := r.configure(declare(t, strings.Split(c.columns, ",")...), options...)
		if err == nil {
			err = table.checkWritable()
		}
		if got := describe(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("(%s) with %s: got %s, want %q", c.columns, c.options, got, c.want)
		}
	}
}

// probe wants an error that holds some text, or none.
func (r *rig) probe(want string, options ...string) {
	r.Helper()
	err := r.table(declare(r, "n integer"), options...).Probe(r.ctx)
	if got := describe(err); (want == "") != (err == nil) || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		r.Errorf("with %q: got %s, want %q", options, got, want)
	}
}

func TestProbe(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake(t).ListenAddrs()[0])
	r.createTopic(1, nil)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	closed := listener.Addr().String()
	r.check(listener.Close())
	r.probe("")
	r.probe("", "brokers", closed+",PLAINTEXT://"+r.brokers)
	r.probe("could not reach Kafka at "+closed, "brokers", closed)
	r.probe(`Perhaps you meant "`+r.topic, "topic", r.topic+"s")
	r.probe("", "topic", "new", "create_topic", "true")
	r.probe("could not reach the schema registry", "format", "avro", "registry", "http://"+closed)
	r.probe("tls_ca_file", "tls_ca_file", filepath.Join(t.TempDir(), "none.pem"))
}

func TestPasswords(t *testing.T) {
	const password = `hunter2 "a\b";`
	brokers := fake(t, kfake.EnableSASL(), kfake.SeedTopics(1, "orders"),
		kfake.Superuser("PLAIN", "ada", password), kfake.Superuser("SCRAM-SHA-512", "ada", password))
	r := &rig{TB: t, ctx: t.Context(), brokers: brokers.ListenAddrs()[0], topic: "orders"}
	file := filepath.Join(t.TempDir(), "password")
	r.check(os.WriteFile(file, []byte(password+"\n"), 0o600))
	t.Setenv("KAFKA_PASSWORD", password)
	r.probe("", "user", "ada", "password", password)
	r.probe("", "user", "ada", "password_file", file, "sasl_mechanism", "SCRAM-SHA-512")
	r.probe("", "user", "ada", "password_env", "KAFKA_PASSWORD")
	r.probe("", "properties.security.protocol", "SASL_PLAINTEXT", "properties.sasl.mechanism", "PLAIN",
		jaasKey, `org.apache.kafka.common.security.plain.PlainLoginModule required username='ada' password="hunter2 \"a\\b\";";`)
	r.probe("names no username and password", jaasKey, `PlainLoginModule required password="hunter2";`)
	r.probe("which is not set", "user", "ada", "password_env", "KAFKA_UNSET")
	r.probe(string(sql.UnableToConnect))
}
