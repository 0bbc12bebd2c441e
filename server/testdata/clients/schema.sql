CREATE TABLE every (
  id int PRIMARY KEY, b bool, i2 smallint, i8 bigint, f4 real, f8 float8, n numeric(20,4), s text, v varchar(5), d date,
  t time, ts timestamp, tz timestamptz, iv interval, raw bytea, u uuid, j jsonb, ints int[], words text[]
);
CREATE TABLE items (id int PRIMARY KEY, name text);
