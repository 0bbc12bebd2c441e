package main

import _ "embed"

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
