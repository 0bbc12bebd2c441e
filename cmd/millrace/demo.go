package main

import (
	"context"
	_ "embed"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// demoScript may run any number of times on one data folder.
//
//go:embed demo.sql
var demoScript string

const demoGuide = `The demo feeds generated rides, 100 a second, into two queries. In psql, try:

  SELECT * FROM demo_totals ORDER BY city;                        -- running totals; follow it with \watch 1
  SELECT * FROM demo_windows ORDER BY window_start DESC LIMIT 5;  -- a row every 3 seconds
  SHOW STREAMING QUERIES;
  SHOW CREATE STREAMING QUERY demo_windows;

It stays in the data folder until: DROP TABLE demo_rides CASCADE;
`

// createDemo is an ordinary client of the server at addr.
func createDemo(ctx context.Context, addr string) error {
	config, err := pgconn.ParseConfig("postgres://millrace@" + addr + "/millrace?sslmode=disable")
	if err != nil {
		return err
	}
	// PGTZ and PGOPTIONS are meant for the user's other servers.
	clear(config.RuntimeParams)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, demoScript).Close(), conn.Close(ctx))
}
