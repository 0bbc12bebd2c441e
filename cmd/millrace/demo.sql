CREATE TABLE IF NOT EXISTS demo_rides (
  city TEXT,
  fare NUMERIC(6,2),
  ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '1' SECOND
) WITH (
  connector = 'datagen',
  'rows-per-second' = 100,
  'fields.city.values' = 'Accra,Lima,Lisbon,Osaka,Oslo',
  'fields.fare.min' = 4,
  'fields.fare.max' = 60
);

CREATE STREAMING QUERY IF NOT EXISTS demo_totals AS
  SELECT city, count(*) AS rides, sum(fare) AS fares
  FROM demo_rides
  GROUP BY city;

CREATE STREAMING QUERY IF NOT EXISTS demo_windows AS
  SELECT window_start, window_end, count(*) AS rides, max(fare) AS top_fare
  FROM TABLE(TUMBLE(TABLE demo_rides, DESCRIPTOR(ts), INTERVAL '3' SECOND))
  GROUP BY window_start, window_end;
