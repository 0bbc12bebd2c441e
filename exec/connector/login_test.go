package connector

import (
	"maps"
	"testing"

	"github.com/millrace-sql/millrace/sql/catalog"
)

func TestOnlyALoginForTheSameSystemIsTaken(t *testing.T) {
	type options = map[string]string
	kept := &catalog.Table{Options: options{"connector": "kafka", "brokers": "a:9092", "topic": "t", "password": "old"}}
	with := func(changes options) *catalog.Table {
		all := maps.Clone(kept.Options)
		maps.Copy(all, changes)
		return &catalog.Table{Options: all}
	}
	for _, c := range []struct{ set, taken options }{
		{options{"password": "new", "topic": "u", "start": "latest"}, options{"password": "new"}},
		{options{"properties.transaction.timeout.ms": "9000"}, options{"properties.transaction.timeout.ms": "9000"}},
		{options{"topic": "u"}, nil},
		{options{"password": "new", "brokers": "b:9092"}, nil},
		{options{"registry_password": "new", "value.avro-confluent.url": "http://b"}, nil},
	} {
		got := WithLoginOf(kept, with(c.set))
		if (got == nil) != (c.taken == nil) || got != nil && !maps.Equal(got.Options, with(c.taken).Options) {
			t.Errorf("after SET %v the query has %v, want it to take %v", c.set, got, c.taken)
		}
	}
}
