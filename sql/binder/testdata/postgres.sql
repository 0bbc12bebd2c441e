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

-- Joins
SELECT * FROM t JOIN orders ON a = id
SELECT * FROM t, orders, audit
SELECT * FROM t x FULL JOIN t y USING (s, a)
SELECT * FROM t NATURAL JOIN kinds
SELECT * FROM t NATURAL LEFT JOIN orders
SELECT * FROM t x (id) JOIN orders USING (id)
SELECT * FROM t x (amount) RIGHT JOIN orders USING (amount)
SELECT * FROM t x (amount) LEFT JOIN orders USING (amount)
SELECT * FROM orders x FULL JOIN orders y USING (amount)
SELECT x.*, y.a, a FROM t x JOIN t y USING (a)
SELECT j.* FROM (t JOIN orders ON true) j (p, q)
SELECT t.a FROM (t JOIN orders ON true) j
SELECT j.a FROM (t x JOIN t y ON true) j
SELECT b FROM t x JOIN t y USING (a)
SELECT * FROM t, t
SELECT * FROM t x JOIN orders x ON true
SELECT * FROM (t JOIN orders ON true) j, t
SELECT * FROM t JOIN orders USING (a)
SELECT * FROM t JOIN orders USING (id)
SELECT * FROM t x JOIN t y USING (a, a)
SELECT * FROM (t x CROSS JOIN t y) JOIN t z USING (a)
SELECT * FROM (t x CROSS JOIN t y) NATURAL JOIN t z
SELECT * FROM t x (customer) JOIN orders USING (customer)
SELECT * FROM t JOIN orders ON a
SELECT * FROM t JOIN orders ON sum(a) > 0
SELECT * FROM t JOIN orders ON row_number() OVER () > 0
SELECT * FROM audit, t JOIN orders ON audit.note = s
SELECT * FROM audit, t JOIN orders ON note = s
SELECT * FROM t JOIN orders ON a = $1 AND customer = $2
SELECT * FROM t, (SELECT t.a) q
SELECT * FROM t, (SELECT a) q
SELECT * FROM t, LATERAL (SELECT a, t.s) q
SELECT * FROM t LEFT JOIN LATERAL (SELECT id FROM orders WHERE id = a ORDER BY amount LIMIT 1) q ON true
SELECT * FROM t RIGHT JOIN LATERAL (SELECT t.a) q ON true
SELECT * FROM t FULL JOIN LATERAL (SELECT a) q ON true
SELECT * FROM t, orders RIGHT JOIN LATERAL (SELECT a) q ON true
SELECT * FROM t, LATERAL (SELECT * FROM orders, (SELECT a) p) q
SELECT a FROM t x JOIN t y USING (a) GROUP BY x.a
SELECT a FROM t x FULL JOIN t y USING (a) GROUP BY a
SELECT y.a FROM t x JOIN t y USING (a) GROUP BY a
SELECT customer, sum(a) FROM t JOIN orders ON a = id GROUP BY id
SELECT * FROM t LEFT JOIN orders ON id IN (SELECT i8 FROM kinds) AND EXISTS (SELECT FROM kinds WHERE i4 = a)
SELECT * FROM t RIGHT JOIN orders ON id = (SELECT max(i8) FROM kinds WHERE i4 = a AND n = amount)
SELECT * FROM t JOIN orders ON a = id AND a IN (SELECT i4 FROM kinds WHERE n = amount)

-- Subqueries
SELECT (SELECT 1), (SELECT amount FROM orders), (SELECT max(a) AS m FROM t)::text, EXISTS (SELECT), NOT EXISTS (SELECT), (SELECT 'a')
SELECT (SELECT a, b FROM t)
SELECT (SELECT)
SELECT a IN (SELECT id FROM orders), a NOT IN (VALUES (1)), a > ALL (SELECT amount FROM orders), s LIKE ANY (SELECT customer FROM orders) FROM t
SELECT a IN (SELECT customer FROM orders) FROM t
SELECT a IN (SELECT id, id FROM orders) FROM t
SELECT (a, b) IN (SELECT id FROM orders) FROM t
SELECT (a, s) NOT IN (SELECT id, customer FROM orders), (a, b) < ANY (SELECT id, amount FROM orders) FROM t
SELECT (a, s) = (SELECT id, customer FROM orders), (a + 1, 2) >= (SELECT 1, 2) FROM t
SELECT (sum(a), (SELECT 1)) = (SELECT 1, 2) FROM t
SELECT (a, s) = (SELECT id FROM orders) FROM t
SELECT a + ANY (SELECT 1) FROM t
SELECT $1 IN (SELECT id FROM orders), (SELECT $2)
SELECT (a, b) = (1, 2), (a, s) <= (1, 'x'), (a, b) IN ((1, 2), (3, 4)), (a, b) IS DISTINCT FROM (1, NULL) FROM t
SELECT (a, b) NOT BETWEEN SYMMETRIC (1, 2) AND (0, NULL) FROM t
SELECT (a, b) = (1, 2, 3) FROM t
SELECT (SELECT (SELECT a + id) FROM orders) FROM t
SELECT (SELECT a FROM orders t) FROM t
SELECT (SELECT t.a FROM orders t) FROM t
SELECT (SELECT x.a FROM orders) FROM t
SELECT (SELECT t.* FROM orders) FROM (SELECT 1 AS one) t
SELECT (SELECT a) FROM t GROUP BY a
SELECT (SELECT 1 FROM orders WHERE id = b) FROM t GROUP BY a
SELECT (SELECT a + 1) FROM t GROUP BY a + 1
SELECT a + 1 IN (SELECT 1), sum(b) IN (SELECT 2) FROM t GROUP BY a + 1
SELECT b IN (SELECT 1) FROM t GROUP BY a
SELECT (SELECT customer) FROM orders GROUP BY id
SELECT (SELECT a) FROM t GROUP BY 1
SELECT (SELECT a) FROM t GROUP BY (SELECT a)
SELECT DISTINCT (SELECT a) FROM t ORDER BY (SELECT a)
SELECT sum((SELECT b)), count(*) FILTER (WHERE EXISTS (SELECT a)) FROM t HAVING sum(a) > (SELECT 1)
SELECT a FROM t GROUP BY a HAVING EXISTS (SELECT FROM orders WHERE id = b)
SELECT (SELECT sum(a + id) FROM orders GROUP BY customer HAVING max(id) > b) FROM t
SELECT (SELECT a FROM orders GROUP BY id ORDER BY b) FROM t
SELECT (WITH c AS (SELECT a) SELECT (SELECT * FROM c)) FROM t
SELECT (SELECT x FROM (VALUES (a), (1), (2), (b)) v (x)) FROM t
SELECT a FROM t ORDER BY (SELECT b)
VALUES ((SELECT 1), 2), (3, (SELECT 4.5))
INSERT INTO t VALUES ((SELECT max(id) FROM orders), $1), (1, 2)
UPDATE t SET a = (SELECT id FROM orders WHERE customer = s) WHERE b IN (SELECT 1)
DELETE FROM t WHERE NOT EXISTS (SELECT FROM orders WHERE id = a)
INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET amount = (SELECT sum(a) FROM t WHERE b = excluded.id)
CREATE TABLE scratch_subquery (a INT DEFAULT (SELECT 1))

-- Set operations
SELECT a, s FROM t UNION SELECT id, customer FROM orders
SELECT amount FROM orders UNION ALL SELECT amount FROM orders
SELECT amount FROM orders INTERSECT SELECT a FROM t EXCEPT ALL SELECT f8 FROM kinds
SELECT NULL, '1', 'a' UNION SELECT 1, 2.5, NULL
SELECT NULL UNION SELECT NULL UNION SELECT 1
SELECT DISTINCT '1' UNION SELECT 1
SELECT 1 UNION SELECT 'x'
SELECT $1 UNION SELECT d FROM kinds INTERSECT ALL SELECT $2
SELECT a FROM t UNION SELECT s FROM t
SELECT a FROM t EXCEPT SELECT a, b FROM t
SELECT a AS x FROM t UNION SELECT b FROM t ORDER BY x DESC, 1 LIMIT 1
SELECT a FROM t UNION SELECT b FROM t ORDER BY a + 1
SELECT a FROM t UNION SELECT b FROM t ORDER BY b
(SELECT a FROM t ORDER BY b LIMIT 1) UNION ALL (VALUES (1)) UNION ALL TABLE t
(SELECT a, a FROM t ORDER BY b LIMIT 1) UNION ALL (VALUES (1, 2))
SELECT (SELECT a UNION SELECT b) FROM t

-- OVER, DISTINCT ON and WITH TIES
SELECT row_number() OVER (), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(2) OVER w FROM t WINDOW w AS (ORDER BY a)
SELECT lag(amount) OVER w, lead(id, 2, 0.5) OVER w, first_value(amount) OVER w, nth_value(customer, $1) OVER w FROM orders WINDOW w AS ()
SELECT lag(a, 1, s) OVER () FROM t
SELECT lag(a, 1::bigint) OVER () FROM t
SELECT row_number(a) OVER () FROM t
SELECT ntile() OVER () FROM t
SELECT row_number() FROM t
SELECT lower(s) OVER () FROM t
SELECT sum(a) FILTER (WHERE b > 0) OVER (PARTITION BY s ORDER BY a ROWS BETWEEN $1 PRECEDING AND 1 FOLLOWING), count(*) OVER () FROM t
SELECT sum(sum(a)) OVER (ORDER BY max(b)), rank() OVER (PARTITION BY s ORDER BY count(*)) FROM t GROUP BY s
SELECT sum(a) OVER () FROM t GROUP BY s
SELECT rank() OVER (ORDER BY a) FROM t GROUP BY s
SELECT rank() OVER (ORDER BY sum(a)), b FROM t
SELECT sum(rank() OVER ()) FROM t
SELECT sum(rank() OVER ()) OVER () FROM t
SELECT rank() OVER (ORDER BY rank() OVER ()) FROM t
SELECT a FROM t WHERE rank() OVER () = 1
SELECT a FROM t GROUP BY a HAVING rank() OVER () = 1
SELECT rank() OVER () FROM t GROUP BY 1
SELECT count(DISTINCT a) OVER () FROM t
SELECT rank() FILTER (WHERE true) OVER () FROM t
SELECT string_agg(s, '' ORDER BY a) OVER () FROM t
SELECT rank() OVER w FROM t
SELECT rank() OVER (w) FROM t
SELECT 1 FROM t WINDOW w AS (), w AS ()
SELECT rank() OVER (w ORDER BY a), rank() OVER v FROM t WINDOW w AS (PARTITION BY s), v AS (w ORDER BY b)
SELECT rank() OVER (w PARTITION BY a) FROM t WINDOW w AS ()
SELECT rank() OVER (w ORDER BY a) FROM t WINDOW w AS (ORDER BY b)
SELECT rank() OVER (w) FROM t WINDOW w AS (ROWS CURRENT ROW)
SELECT sum(a) OVER (RANGE 1 PRECEDING) FROM t
SELECT sum(a) OVER (ORDER BY s RANGE 1 PRECEDING) FROM t
SELECT sum(a) OVER (ORDER BY a RANGE 1.5 PRECEDING) FROM t
SELECT sum(a) OVER (ORDER BY a ROWS b PRECEDING) FROM t
SELECT sum(a) OVER (ORDER BY a ROWS true PRECEDING) FROM t
SELECT sum(i4) OVER (ORDER BY ts RANGE '1 hour' PRECEDING), sum(i4) OVER (ORDER BY n RANGE 1 PRECEDING), sum(i4) OVER (ORDER BY f4 RANGE 0.5 PRECEDING) FROM kinds
SELECT rank() OVER (ORDER BY (SELECT b)) IN (SELECT 1) FROM t ORDER BY rank() OVER ()
SELECT DISTINCT rank() OVER (ORDER BY a) FROM t ORDER BY rank() OVER (ORDER BY a)
SELECT DISTINCT ON (a, s) b FROM t ORDER BY s, a, b DESC
SELECT DISTINCT ON (1) a FROM t
SELECT DISTINCT ON (a) a FROM t ORDER BY b
SELECT DISTINCT ON (a, s) a FROM t ORDER BY a, b, s
SELECT DISTINCT ON (count(*)) s FROM t GROUP BY s
SELECT DISTINCT ON (a) s FROM t GROUP BY s
SELECT a FROM t ORDER BY b FETCH FIRST 2 ROWS WITH TIES

-- Grouping sets and ordered aggregates
SELECT a, s, grouping(a, s), sum(b) FROM t GROUP BY ROLLUP (a, s) HAVING grouping(a) = 0 ORDER BY grouping(s)
SELECT amount, (SELECT amount) FROM orders GROUP BY CUBE (amount, (id, customer)), GROUPING SETS ((), id + 1)
SELECT count(*) FROM t GROUP BY ()
SELECT grouping(a) FROM t GROUP BY a
SELECT grouping(b) FROM t GROUP BY a
SELECT grouping(a) FROM t
SELECT a FROM t WHERE grouping(a) = 0 GROUP BY a
SELECT sum(grouping(a)) FROM t GROUP BY a
SELECT customer FROM orders GROUP BY ROLLUP (id)
SELECT customer FROM orders GROUP BY id, ROLLUP (amount)
SELECT string_agg(s, ',' ORDER BY a DESC, b), array_agg(DISTINCT a ORDER BY a), sum(a ORDER BY b) FROM t
SELECT string_agg(DISTINCT s, ',' ORDER BY a) FROM t
SELECT array_agg(a ORDER BY sum(b)) FROM t
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a), percentile_disc($1::float8) WITHIN GROUP (ORDER BY s DESC), mode() WITHIN GROUP (ORDER BY b) FROM t
SELECT percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY a) FROM t
SELECT percentile_cont(0.5, a) FROM t
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY s) FROM t
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a) OVER () FROM t

-- Set-returning functions
SELECT * FROM generate_series(1, 3)
SELECT g, g.g, g.* FROM generate_series(1, 3::bigint) g
SELECT * FROM generate_series(1, 3) WITH ORDINALITY g
SELECT * FROM generate_series(1, $1) WITH ORDINALITY g (x, y)
SELECT * FROM generate_series(1, 3) g (x, y)
SELECT * FROM t, generate_series(a, b), unnest(ARRAY[s]) u
SELECT * FROM t CROSS JOIN unnest(ARRAY[a]) AS u (x) LEFT JOIN generate_series(1, x) g ON true
SELECT * FROM generate_series(1, (SELECT max(a) FROM t))
SELECT e, e.*, value FROM jsonb_array_elements('[1]') e
SELECT * FROM jsonb_each('{}') e, jsonb_object_keys('{}') k
SELECT * FROM lower('A'), abs(-1) WITH ORDINALITY x
SELECT * FROM generate_series(1, sum(1))
SELECT * FROM generate_series(1, generate_series(1, 2))
SELECT * FROM generate_series('a'::text, 1)
SELECT generate_series(1, a), generate_series(1, a) + 1, b FROM t ORDER BY 1
SELECT unnest(ARRAY[s]) AS tag, count(*) FROM t GROUP BY tag
SELECT generate_series(1, max(a)), rank() OVER () FROM t
SELECT generate_series(1, b) FROM t GROUP BY a
SELECT jsonb_array_elements('[]'), 1
SELECT (jsonb_each('{}')).*
SELECT a FROM t WHERE generate_series(1, 2) = a
SELECT sum(generate_series(1, 2))
SELECT CASE WHEN true THEN generate_series(1, 2) END
SELECT coalesce(generate_series(1, 2), 1)

-- Arrays and rows
SELECT ARRAY[1, 2.5], ARRAY['a'], ARRAY[NULL], ARRAY[]::int[], ARRAY['1', 2]::bigint[], '{a}'::text[], ARRAY[$1, 1]
SELECT ARRAY[]
SELECT ARRAY[1, true]
SELECT ARRAY[1, 'x']
SELECT ARRAY(SELECT a FROM t ORDER BY b), ARRAY(SELECT s FROM t LIMIT 1)
SELECT ARRAY(SELECT a, b FROM t)
SELECT (ARRAY[a])[1], (ARRAY[a])[$1:], (ARRAY[s])[:2], ('{1}'::int[])[b], ('{}'::jsonb)['a'][0] FROM t
SELECT a[1] FROM t
SELECT (ARRAY[a])[true] FROM t
SELECT a = ANY ('{1}'), a <> ALL ($1), s LIKE ANY (ARRAY['a%']), $2 = ANY (ARRAY[1.5]) FROM t
SELECT a = ANY (b) FROM t
SELECT a = ANY ('{x}') FROM t
SELECT a = ANY (ARRAY[s]) FROM t
SELECT ROW(1, 'a'), (a, b), (ROW(a, s)).f2, ROW(t.*, 1), (t).a, (t).* FROM t
SELECT (ROW(1, 2)).f3
SELECT (a).f FROM t
SELECT to_jsonb(t), count(t.*) OVER () FROM t
SELECT TIME '01:02', '\x00'::bytea, UUID '00000000-0000-0000-0000-000000000000', JSONB '{}', '01:02'::time(0)
SELECT s SIMILAR TO 'a%', s NOT SIMILAR TO $1 ESCAPE '' FROM t
INSERT INTO t (s) VALUES (ARRAY[1])
INSERT INTO t (a) VALUES (ARRAY[1])

-- Generated columns
CREATE TABLE scratch_generated (a INT, b BIGINT GENERATED ALWAYS AS (a * 2) STORED NOT NULL)
CREATE TABLE scratch_chained (a INT GENERATED ALWAYS AS (1) STORED, b INT GENERATED ALWAYS AS (a) STORED)
CREATE TABLE scratch_volatile (a FLOAT8 GENERATED ALWAYS AS (random()) STORED)
CREATE TABLE scratch_clock (a TIMESTAMPTZ GENERATED ALWAYS AS (now()) STORED)
CREATE TABLE scratch_nested (a INT GENERATED ALWAYS AS ((SELECT 1)) STORED)
CREATE TABLE scratch_summed (a INT, b INT GENERATED ALWAYS AS (sum(a)) STORED)
CREATE TABLE scratch_mistyped (a INT GENERATED ALWAYS AS (true) STORED)
INSERT INTO squares VALUES (1, DEFAULT, 'a')
INSERT INTO squares VALUES (1, 2, 'a')
INSERT INTO squares (square) SELECT 1
UPDATE squares SET square = 1
UPDATE squares SET square = DEFAULT, side = $1

-- Views and functions
SELECT * FROM large
SELECT l.total, large.total FROM large, large l WHERE l.who = $1
SELECT twice(1), twice(1.5), twice(a), twice(i2), twice(n => 2), twice($1::int), greet('x'), greet(v), greet($2) FROM t, kinds
SELECT twice(true)
SELECT twice('1')
SELECT twice(m => 1)
SELECT twice(DISTINCT 1)
SELECT twice(a) FROM t GROUP BY twice(a)
SELECT twice(b) FROM t GROUP BY a
SELECT owner_of(a + 1), owner_of(sum(b)), owner_of((SELECT 1)) FROM t GROUP BY a + 1
SELECT owner_of(b) FROM t GROUP BY a
SELECT owner_of(a) FROM t GROUP BY owner_of(a)
SELECT twice((random() * 2)::int), owner_of(twice(generate_series(1, 2)))
SELECT * FROM t, twice(a) x
