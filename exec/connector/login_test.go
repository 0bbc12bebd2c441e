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

func TestALoginInsideAURLIsNoPartOfThePlace(t *testing.T) {
	at := func(url string) *catalog.Table {
		return &catalog.Table{Options: map[string]string{"connector": "postgres", "url": url}}
	}
	for _, c := range []struct {
		was, is string
		same    bool
	}{
		{"postgres://a:old@h/shop", "postgres://b:new@h/shop", true},
		{"jdbc:postgresql://h/shop?password=old", "jdbc:postgresql://h/shop?password=new&sslmode=require", true},
		{"postgres://a:old@h", "postgres://a:new@h", true},
		{"postgres://a@h", "postgres://b@h", false},
		{"postgres://h?user=a", "postgres://h?user=b", false},
		{"postgres://a@h/shop", "postgres://a@h/other", false},
		{"postgres://a@h/shop", "postgres://a@h/shop?host=other", false},
	} {
		if was, is := at(c.was), at(c.is); (Origin(was) == Origin(is)) != c.same || (Destination(was) == Destination(is)) != c.same {
			t.Errorf("%s and %s: want the same place to be %v", c.was, c.is, c.same)
		}
	}
}
