package server_test

import "testing"

func TestAFilterOnATimeThatStepsBackIsRefused(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (at timestamptz, local timestamp, n int, ttl interval)`)
	const explain = `EXPLAIN CREATE STREAMING QUERY q AS SELECT n FROM t WHERE `
	exact := []string{
		"at > now() - INTERVAL '24 hours'", "at > now() - n * INTERVAL '1 hour'", "local > now() - INTERVAL '1 hour'",
		"at > now() - make_interval(secs => n)", "now() - at < INTERVAL '1 day'",
		"at + INTERVAL '1 day' > now()", "at + INTERVAL '1 month' > now()", "at + ttl > now()",
		"at > current_date - INTERVAL '1 month'", "at > current_date - 7", "at > current_date + INTERVAL '9 hours'",
		"at >= date_trunc('month', now()) - INTERVAL '1 month'", "at >= date_trunc('hour', now())",
		"local >= date_trunc('day', localtimestamp)", "local::date = localtimestamp::date",
		"local::date = (now() AT TIME ZONE 'America/New_York')::date",
	}
	withSummerTime := []string{
		"at > now() - INTERVAL '1 day'", "at < INTERVAL '1 week' + now()", "at > now() - n * INTERVAL '1 day'",
		"local > localtimestamp", "local > localtimestamp - INTERVAL '1 hour'", "local > now()::timestamp",
		"at > (now() AT TIME ZONE 'UTC')", "at > now() - make_interval(days => n)", "at + (now() - at) > at",
	}
	withMonths := []string{"at > now() - INTERVAL '1 month'", "at > now() - INTERVAL '1 year'", "at > now() - ttl", "local > localtimestamp - INTERVAL '1 month'"}
	for zone, changes := range map[string]bool{"UTC": false, "+03:00": false, "Europe/Berlin": true, "Australia/Lord_Howe": true} {
		c.run(`SET TIME ZONE '` + zone + `'`)
		for _, condition := range exact {
			c.run(explain + condition)
		}
		for _, condition := range withSummerTime {
			if changes {
				c.refuseWith(explain+condition, "0A000", "condition on now()")
			} else {
				c.run(explain + condition)
			}
		}
		for _, condition := range withMonths {
			c.refuseWith(explain+condition, "0A000", "condition on now()")
		}
	}

	// Tokyo last had summer time in 1951.
	c.run(`SET TIME ZONE 'Asia/Tokyo'`)
	c.run(explain + "at > now() - INTERVAL '30 days' AND local < localtimestamp")
	c.refuseWith(explain+"at > now() - INTERVAL '36000 days'", "0A000", "condition on now()")
}
