//go:build integration

package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/slt"
)

// These lie around the changes of the clocks in the zones below, and before standard time.
const moments = `CREATE TABLE m (s text, z timestamptz, l timestamp, d date);
	INSERT INTO m SELECT s, (s || 'Z')::timestamptz, s::timestamp, s::date FROM unnest(ARRAY[
		'2024-03-31 00:59:59', '2024-03-31 01:00', '2024-03-31 02:30', '2024-03-30 01:30', '2024-10-27 00:30', '2024-10-27 01:30',
		'2024-10-27 02:30', '2024-03-10 02:30', '2024-03-10 07:00', '2024-11-03 01:30', '2024-11-03 05:30:00.25', '2024-01-31 23:30',
		'2024-04-06 15:15', '2024-10-06 02:15', '2018-11-04 00:00', '2018-02-18 02:30', '2024-12-31 23:59:59.999999', '1880-06-01 12:00'
	]) AS s`

var zoneExpressions = strings.Split(strings.TrimSpace(`
	z, z::text, z::varchar(13), z::date, z::time, z::timestamp, z::timestamp(0), ARRAY[z], ROW(z, 1), ARRAY[z]::date[], ARRAY[z]::text
	s::timestamptz, l::timestamptz, l::timestamptz(0), d::timestamptz, ARRAY[l]::timestamptz[], ('{"' || s || '"}')::timestamptz[]
	z = l, z > d, z < '2024-10-27 02:45', z IN ('2024-03-31 03:00', '2024-02-01 00:30'), z = ANY ('{2024-03-31 03:00}'), z BETWEEN d AND l
	coalesce(l, z), greatest(d, z), CASE WHEN d > '2024-06-01' THEN l ELSE z END, nullif(l, z), (SELECT count(*) FROM m n WHERE n.l < m.z)
	z + interval '1 day', z - interval '1 day', interval '1 month 1 day 1 hour' + z, z + interval '24 hours', z - (l - d) * 30, z - l
	age(z, timestamptz '2000-02-29'), age(z, l + interval '40 days')
	extract(hour FROM z), extract(day FROM z), extract(dow FROM z), extract(week FROM z), extract(epoch FROM z), date_part('minute', z)
	extract(timezone FROM z), extract(timezone_hour FROM z), date_part('timezone_minute', z)
	date_trunc('hour', z), date_trunc('day', z), date_trunc('week', z), date_trunc('year', z), date_trunc('month', d), date_trunc('day', l)
	date_trunc('day', z, 'Asia/Tokyo'), date_bin('6 hours', z, '2000-01-01'), z AT TIME ZONE 'UTC', l AT TIME ZONE 'UTC', d AT TIME ZONE 'UTC'
	to_char(z, 'YYYY-MM-DD HH24:MI TZ tz TZH:TZM OF'), to_char(d, 'Dy HH24 OF'), to_char(l, 'HH24 TZ OF')
	to_timestamp(s, 'YYYY-MM-DD HH24:MI'), to_timestamp(d || ' +03', 'YYYY-MM-DD TZH'), to_timestamp(extract(epoch FROM l)::bigint)
	make_timestamptz(2024, 3, extract(day FROM d)::int, 2, 30, 0), make_timestamptz(2024, 3, 1, 2, 30, 0, 'Asia/Tokyo')
	concat(z), concat_ws(' ', z, ARRAY[z]), format('%s %L', z, z), 'at ' || z, quote_literal(z), array_to_string(ARRAY[z], ',')
	to_jsonb(z), to_jsonb(ARRAY[z]), jsonb_build_object('at', z), jsonb_build_array(z, l), jsonb_agg(z) OVER (ORDER BY z ROWS 1 PRECEDING)
	(SELECT array_agg(g) FROM generate_series(z, z + interval '50 hours', '1 day') g), (SELECT array_agg(g) FROM generate_series(d, d + 2, '1 day') g)
	count(*) OVER (ORDER BY z RANGE '1 day' PRECEDING), lag(z, 1, l) OVER (ORDER BY z), (SELECT jsonb_agg(DISTINCT z ORDER BY z) FROM m n WHERE n.d = m.d + 1)
	z IN (SELECT l FROM m), (SELECT min(u) FROM (SELECT m.l AS u UNION SELECT m.z) both_kinds)
	timestamptz '0001-01-01 00:00Z', timestamptz '9999-12-31 23:00Z'`), "\n")

func TestZonesAgreeWithPostgres(t *testing.T) {
	var sessions [2]*slt.Session
	for i, address := range []string{newPostgresSchema(t).URL(), urlOf(startServer(t, server.Config{}))} {
		var err error
		if sessions[i], err = slt.Connect(t.Context(), address); err != nil {
			t.Fatal(err)
		}
		defer sessions[i].Close()
	}
	compare := func(zone, text string) {
		var rows [2][]string
		for i, session := range sessions {
			result, err := session.Run(t.Context(), text)
			if rows[i] = result.Rows; err != nil {
				t.Errorf("in %s, %s\nfailed on server %d: %v", zone, text, i, err)
				return
			}
		}
		if !slices.Equal(rows[0], rows[1]) {
			first := 0
			for first < min(len(rows[0]), len(rows[1]))-1 && rows[0][first] == rows[1][first] {
				first++
			}
			t.Errorf("in %s, %s\n got %s\nwant %s", zone, text, rows[1][first:][:1], rows[0][first:][:1])
		}
	}
	compare("UTC", moments)
	for _, zone := range []string{
		"'UTC'", "'Europe/Berlin'", "'America/New_York'", "'America/Sao_Paulo'", "'Australia/Lord_Howe'", "'America/St_Johns'", "'utc+3'", "5.75",
	} {
		compare(zone, "SET TIME ZONE "+zone)
		compare(zone, "SHOW TIME ZONE")
		for _, list := range zoneExpressions {
			compare(zone, fmt.Sprintf("SELECT s, %s FROM m ORDER BY m.s", list))
		}
	}
}
