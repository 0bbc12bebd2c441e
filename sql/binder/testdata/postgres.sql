-- One statement a line. PostgreSQL gives each the same columns and parameter types, or the same error.

-- Names and types of results
SELECT 1, 2147483647, 2147483648, -2147483648, -2147483649, 9223372036854775808, 1.5, 1e3, 'a', NULL, true, - -1
SELECT * FROM kinds
SELECT k.*, k.i4 AS "Other", i4 FROM kinds k
SELECT x, b FROM t AS u (x)
SELECT FROM t
TABLE orders
SELECT 1::bigint, '1'::int, CAST(1 AS DOUBLE PRECISION), 1::numeric(5,2), 'abcd'::varchar(2), 1::text::int, 't'::boolean
SELECT DATE '2026-01-01', TIMESTAMP '2026-01-01', TIMESTAMP WITH TIME ZONE '2026-01-01', INTERVAL '1 day', 1e100::float8
SELECT i4::text, abs(i4)::text, (i4 + 1)::text, ts::timestamp(2), v::varchar, 1::"int4", 1::pg_catalog.int8 FROM kinds
SELECT CASE WHEN flag THEN 1 END, CASE WHEN flag THEN 1 ELSE i8 END, CASE i4 WHEN 1 THEN 'a' ELSE 'b'::text END FROM kinds
SELECT CASE WHEN flag THEN s ELSE v END, CASE WHEN flag THEN v ELSE s END, CASE WHEN flag THEN v ELSE v END, CASE WHEN flag THEN v END FROM kinds
SELECT (CASE WHEN flag THEN 1 END)::text, CASE 'a' WHEN 'a' THEN NULL END FROM kinds
SELECT coalesce(i2, i8), coalesce(NULL, 'a'), coalesce(v, v), coalesce(d, tz), nullif(i4, 0), greatest(i2, f4), least(1, 2.5) FROM kinds
SELECT extract(year FROM ts), ts AT TIME ZONE 'UTC', trim(s), trim(LEADING 'x' FROM s), substring(s FROM 1 FOR 2), position('a' IN s) FROM kinds
SELECT now(), current_timestamp, current_date, localtimestamp, current_timestamp(2), localtimestamp(0), version(), pg_catalog.now()
SELECT i4 IN (1, 2.5), s IN ('a', v), i4 NOT IN (i2, i8, 1), i4 BETWEEN 1 AND f8, s NOT LIKE 'a' ESCAPE '!', v ILIKE s FROM kinds
SELECT flag IS NOT TRUE, NULL IS UNKNOWN, 'a' IS NULL, NULL IS NULL, v IS NULL, i4 IS DISTINCT FROM n, NOT 't', NULL AND flag FROM kinds
SELECT count(*), count(v), count(NULL), count('a'), sum(i2), sum(i8), sum(f4), avg(i4), avg(f4), min(v), max(d), every(flag) FROM kinds
SELECT sum(amount), max(amount), count(DISTINCT customer) FILTER (WHERE id > 1) FROM orders
VALUES (1, 'a', NULL), (2.5, NULL, NULL)
VALUES (1), (2) ORDER BY column1 + 1 DESC LIMIT 1
WITH a (x) AS (SELECT id, amount FROM orders), b AS (TABLE a) SELECT * FROM b
WITH t AS (SELECT s FROM t) SELECT * FROM t
SELECT * FROM (SELECT 'a', NULL, 1 AS one) q
(SELECT a FROM t LIMIT 1) ORDER BY b

-- Grouping and ordering
SELECT a + 1, count(*) FROM t GROUP BY a + 1
SELECT (a + 1) * 2 FROM t GROUP BY t.a + 1
SELECT a + b AS total FROM t GROUP BY total ORDER BY total
SELECT a FROM t GROUP BY (a, b)
SELECT * FROM orders GROUP BY id
SELECT 'x' FROM t GROUP BY 1
SELECT 1 FROM t HAVING true
SELECT a, a FROM t ORDER BY a
SELECT DISTINCT a + 1 FROM t ORDER BY a + 1
SELECT a FROM t GROUP BY a ORDER BY count(*)
SELECT b AS a FROM t GROUP BY a
SELECT a FROM t GROUP BY b
SELECT (a + 1) + a FROM t GROUP BY a + 1
SELECT sum(a) + a FROM t
SELECT * FROM t GROUP BY a
SELECT id FROM orders o GROUP BY customer
SELECT a FROM t GROUP BY a HAVING b > 0
SELECT a FROM t GROUP BY a ORDER BY b
SELECT a FROM t ORDER BY count(*)
SELECT amount FROM (TABLE orders) o GROUP BY id
SELECT a FROM t WHERE count(*) > 0
SELECT 1 + count(*) FROM t GROUP BY 1
SELECT 1 FROM t GROUP BY 1 + sum(a)
SELECT sum(1 + count(*)) FROM t
SELECT count(*) FILTER (WHERE sum(a) > 0) FROM t
SELECT count(*) FILTER (WHERE a) FROM t
SELECT count() FROM t
SELECT sum(*) FROM t
SELECT sum(s) FROM t
SELECT sum('1') FROM t
SELECT abs(DISTINCT a) FROM t
SELECT abs(a) FILTER (WHERE true) FROM t
SELECT abs(a ORDER BY a) FROM t
SELECT now(*)
SELECT a FROM t ORDER BY 2
SELECT a FROM t ORDER BY -1
SELECT a FROM t GROUP BY 0
SELECT a FROM t ORDER BY 'a'
SELECT a FROM t ORDER BY NULL
SELECT a FROM t GROUP BY 1.5
SELECT a AS x, b AS x FROM t ORDER BY x
SELECT a AS x, b AS x FROM t GROUP BY x
SELECT a AS x FROM t ORDER BY x + 1
SELECT a AS x FROM t WHERE x > 1
SELECT DISTINCT a FROM t ORDER BY b + 1
SELECT a FROM t LIMIT a
SELECT a FROM t LIMIT 'x'
SELECT a FROM t OFFSET true
SELECT a FROM t LIMIT count(*)
SELECT a FROM t LIMIT 1.5 OFFSET NULL
(SELECT a FROM t ORDER BY a) ORDER BY b
(SELECT a FROM t LIMIT 1) LIMIT 2

-- Faults in names
SELECT nothing
SELECT t.nothing FROM t
SELECT u.a FROM t
SELECT u.* FROM t
SELECT t.a FROM t u
SELECT * FROM nowhere
SELECT * FROM other.t
SELECT *
SELECT a FROM (SELECT a, b AS a FROM t) q
SELECT * FROM t u (w, x, y, z)
WITH c (x, y) AS (SELECT 1) SELECT 1
WITH c AS (SELECT 1), c AS (SELECT 2) SELECT 1
WITH c AS (SELECT nothing) SELECT 1
WITH c AS (TABLE c) SELECT 1
SELECT nothing(1, 'a')
SELECT other.abs(1)
SELECT 1::nothing
SELECT 1::"integer"

-- Faults in types
SELECT a + s FROM t
SELECT a = 'x' FROM t
SELECT substr('abc', '1'::int, 'x')
SELECT 'x'::int
SELECT DATE 'x'
SELECT d::int FROM kinds
SELECT CAST(d AS int) FROM kinds
SELECT 1 FROM t WHERE a + 1
SELECT 1 FROM t HAVING 1
SELECT true AND 1
SELECT NOT a FROM t
SELECT a IS NOT TRUE FROM t
SELECT 1 IS UNKNOWN
SELECT 1 WHERE 'x'
SELECT CASE WHEN 1 THEN 1 END
SELECT CASE WHEN true THEN a ELSE s END FROM t
SELECT CASE WHEN true THEN 'x' ELSE 1 END
SELECT coalesce(NULL, a, b, s) FROM t
SELECT greatest(a, s) FROM t
SELECT a IN (1, 'x') FROM t
SELECT a IN (1, s) FROM t
SELECT a BETWEEN 1 AND s FROM t
SELECT DEFAULT
VALUES (1), (1, 2)
VALUES (1), (true)
VALUES (1), ('x')
VALUES (count(*))
SELECT INTERVAL 'x' SECOND

-- Parameters
SELECT $1
SELECT $1::int, $1 + 1
SELECT $1::varchar(3), $2::numeric(5,2), $3::timestamp(0)
SELECT * FROM orders WHERE id = $1 AND customer = $2 AND amount > $3
SELECT a + $1, $2 || s, $3 = $4, lower($5), -a * $6 FROM t
SELECT 1 FROM kinds WHERE v = $1 AND f4 < $2 AND d = $3 AND ts > $4 AND s LIKE $5 AND $6
SELECT 1 FROM kinds WHERE i8 IN ($1, $2) AND $3 BETWEEN i2 AND i8 AND d BETWEEN $4 AND $5 AND i2 IN ($6)
SELECT coalesce($1, i8), CASE WHEN $2 THEN $3 ELSE n END, CASE i2 WHEN $4 THEN $5 END, nullif(i4, $6) FROM kinds
SELECT ts + $1, tz - $2, date_trunc($3, ts) FROM kinds
SELECT a FROM t ORDER BY $1 LIMIT $2 OFFSET $3
SELECT a + $1, max($2) FROM t GROUP BY a + $1
SELECT amount + $1::numeric(5,2) FROM orders GROUP BY amount + $1::numeric(5,2)
SELECT a + $1 FROM t GROUP BY a + $2
SELECT a + $1 FROM t GROUP BY a + NULL
SELECT $1 FROM t WHERE a = $1
SELECT 1 FROM t WHERE a = $1 AND s = $1
SELECT $1 + $2
VALUES ($1, 1), (2.5, $2)
INSERT INTO kinds VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
INSERT INTO orders (amount, id) VALUES ($1, $2), ($3, $4)
INSERT INTO orders SELECT $1, $2, $3
INSERT INTO orders VALUES ($1) ON CONFLICT (id) DO UPDATE SET amount = $2 WHERE excluded.customer <> $3
UPDATE orders SET amount = amount + $1, customer = $2 WHERE id = $3
UPDATE t SET s = $1 WHERE a = $1
DELETE FROM orders WHERE id = $1

-- Changes
INSERT INTO t VALUES (1.5, '2', 3), (NULL, DEFAULT, true)
INSERT INTO t SELECT '1', NULL
INSERT INTO t SELECT DISTINCT '1'
INSERT INTO t SELECT * FROM (SELECT '1') q
INSERT INTO t VALUES (1, 2, 's', 4)
INSERT INTO t (a, b) VALUES (1)
INSERT INTO t (a) SELECT 1, 2 + 3
INSERT INTO t VALUES (1), (1, 2)
INSERT INTO t (a, a) VALUES (1, 2)
INSERT INTO t (nothing) VALUES (1)
INSERT INTO t VALUES ('x')
INSERT INTO t VALUES (true)
INSERT INTO t VALUES (a)
INSERT INTO t VALUES (DEFAULT + 1)
INSERT INTO t VALUES (sum(1))
INSERT INTO t SELECT s FROM t
INSERT INTO nowhere VALUES (1)
INSERT INTO orders VALUES (1) ON CONFLICT DO UPDATE SET amount = 1
INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET amount = amount + 1
INSERT INTO orders AS o VALUES (1) ON CONFLICT (id) DO UPDATE SET amount = orders.amount
INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET amount = excluded.nothing
UPDATE t SET nothing = 1
UPDATE t SET a = s
UPDATE t SET a = 1, a = 2
UPDATE t SET a = sum(a)
UPDATE t u SET a = t.a
DELETE FROM t WHERE a

-- Definitions
CREATE TABLE scratch_a (a INT PRIMARY KEY, b VARCHAR(3) DEFAULT 'x', c DATE DEFAULT now())
CREATE TABLE scratch_b (a INT, a TEXT)
CREATE TABLE scratch_b (a INT, PRIMARY KEY (b))
CREATE TABLE scratch_b (a INT, PRIMARY KEY (a, a))
CREATE TABLE scratch_b (a nothing)
CREATE TABLE scratch_b (a INT DEFAULT 'x')
CREATE TABLE scratch_b (a INT DEFAULT true)
CREATE TABLE scratch_b (a INT, b INT DEFAULT a)
CREATE TABLE scratch_b (a INT DEFAULT sum(1))
CREATE TABLE scratch_b (a INT DEFAULT $1)
