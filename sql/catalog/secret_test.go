package catalog

import "testing"

func TestRedact(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"password", "s3", "[hidden]"},
		{"properties.sasl.jaas.config", `Login required password="s3";`, "[hidden]"},
		{"secret_access_key", "s3", "[hidden]"},
		{"avro-confluent.basic-auth.user-info", "me:s3", "[hidden]"},
		{"password_file", "/run/pw", "/run/pw"},
		{"password_env", "PW", "PW"},
		{"url", "postgres://me:s@3/x@db:5432/shop", "postgres://me:[hidden]@db:5432/shop"},
		{"url", "postgres://me@corp:s3@db/shop", "postgres://me@corp:[hidden]@db/shop"},
		{"url", "postgres://me@db:5432/shop", "postgres://me@db:5432/shop"},
		{"url", "jdbc:postgresql://db/shop?user=me&password=s3", "jdbc:postgresql://db/shop?user=me&password=[hidden]"},
		{"url", `host=db password = 's \' 3' user=me`, "host=db password = [hidden] user=me"},
		{"url", `password=s&\ 3 user=me`, "password=[hidden] user=me"},
		{"path", "s3://bucket/a:b@c", "s3://bucket/a:b@c"},
	} {
		if got := Redact(c.key, c.value); got != c.want {
			t.Errorf("Redact(%q, %q) = %q, want %q", c.key, c.value, got, c.want)
		}
	}
}
