package meta

import (
	"fmt"
	"strings"
	"testing"
)

func TestEtcdURLs(t *testing.T) {
	for urls, want := range map[string]string{
		"a:1": "{[http://a:1] default   <nil> 6000000000 true}",
		"a:1,http://me:hush@b:2/prod/?lease=3s&compact=0": "{[http://a:1 http://b:2] prod me hush <nil> 3000000000 false}",

		"me:hush@a":                      "a host and a port",
		"http://me:hush%zz@a:1":          "a host and a port",
		"a:1/x,b:1/y":                    "disagree about the cluster",
		"me:hush@a:1,me:other@b:1":       "disagree about the password",
		"a:1,https://b:1":                "disagree about the scheme",
		"a:1/x/y":                        "a cluster's name",
		"me@a:1":                         "together",
		"a:1?lease=1s":                   "at least 2s",
		"a:1?compact=maybe":              "true or false",
		"a:1?ttl=3":                      `unknown setting "ttl"`,
		"a:1?ca=ca.pem":                  "need https",
		"https://a:1?ca=/no/such/ca.pem": "/no/such/ca.pem",
	} {
		address, err := parseEtcdAddress(strings.Split(urls, ","))
		got := fmt.Sprint(address)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || err != nil && strings.Contains(got, "hush") {
			t.Errorf("%s: got %s, want %s", urls, got, want)
		}
	}
}
