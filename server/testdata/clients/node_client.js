// node-postgres at its defaults. Prints the name of each check that passes.
const assert = require('node:assert/strict')
const { setTimeout: pause } = require('node:timers/promises')
const { Client, Connection, Pool, Query } = require('pg')

const connectionString = process.argv[2]
const client = new Client({ connectionString })
const ids = async (on = client) => (await on.query('SELECT id FROM items ORDER BY id')).rows.map((row) => row.id)

// A query that speaks COPY. The driver leaves those messages to such objects, as in pg-copy-streams.
class Copy extends Query {
  received = ''
  constructor(text, data, callback) {
    super(text, callback)
    this.data = data
  }
  handleCopyInResponse(connection) {
    connection.sendCopyFromChunk(Buffer.from(this.data))
    connection.endCopyFrom()
  }
  handleCopyData(message) {
    this.received += message.chunk
  }
}

const runCopy = (text, data) =>
  new Promise((resolve, reject) => {
    const query = client.query(new Copy(text, data, (error) => (error ? reject(error) : resolve(query.received))))
  })

const checks = {
  async parameters() {
    for (const n of [1, 2]) {
      const { rows } = await client.query({ name: 'next', text: 'SELECT $1 + 1 AS n, $2 AS s, 2 = ANY($3) AS found', values: [n, 'né', [n]] })
      assert.deepEqual(rows, [{ n: n + 1, s: 'né', found: n === 2 }])
    }
  },

  async types() {
    const every = {
      id: 1, b: true, i2: -2, i8: '4611686018427387904', f4: 1.5, f8: -0.1, n: '12.5000', s: "né 'x' \\", v: 'abc',
      d: new Date(2026, 2, 4), t: '01:02:03', ts: new Date(2026, 2, 4, 5, 6, 7, 8), tz: new Date(1782907200123), iv: '2 days 00:00:01',
      raw: Buffer.from([0, 255]), u: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', j: { a: [1, null] }, ints: [1, null], words: ['a,b', '"', 'NULL'],
    }
    const values = Object.values(every)
    const insert = `INSERT INTO every VALUES (${values.map((_, i) => `$${i + 1}`)})`
    await client.query(insert, values)
    await client.query(insert, [2, ...values.slice(1).fill(null)])
    const [full, empty] = (await client.query('SELECT * FROM every ORDER BY id')).rows
    assert.deepEqual({ ...full, iv: { ...full.iv } }, { ...every, iv: { days: 2, seconds: 1 } })
    assert.deepEqual(Object.values(empty).filter((value) => value !== null), [2])
  },

  async failures() {
    await assert.rejects(client.query("SELECT 'é', nothing FROM items"), { code: '42703', position: '13', severity: 'ERROR' })
    await assert.rejects(client.query('INSERT INTO items VALUES ($1)', ['one']), { code: '22P02' })
  },

  async transactions() {
    const pool = new Pool({ connectionString })
    await client.query('BEGIN')
    assert.deepEqual((await client.query('INSERT INTO items VALUES ($1) RETURNING id', [1])).rows, [{ id: 1 }])
    assert.deepEqual([await ids(), await ids(pool)], [[1], []])
    await client.query('COMMIT')
    await client.query('BEGIN; INSERT INTO items VALUES (2)')
    await assert.rejects(client.query('INSERT INTO items VALUES (1)'), { code: '23505' })
    await assert.rejects(ids(), { code: '25P02' })
    assert.equal((await client.query('COMMIT')).command, 'ROLLBACK')
    assert.deepEqual(await ids(pool), [1])
    await pool.end()
  },

  async batches() {
    const many = Array.from({ length: 100 }, (_, i) => i)
    assert.equal((await client.query('INSERT INTO items SELECT * FROM unnest($1::int[], $2::text[])', [many, many])).rowCount, 100)
    const results = await client.query("UPDATE items SET name = 'x' WHERE id < 3; SELECT 1")
    assert.deepEqual(results.map((result) => [result.command, result.rowCount]), [['UPDATE', 3], ['SELECT', 1]])
    const inPortions = await client.query({ text: 'SELECT id FROM items ORDER BY id', rows: 7, rowMode: 'array' })
    assert.deepEqual(inPortions.rows.flat(), many)
  },

  async copy() {
    await runCopy('COPY items FROM STDIN CSV', '1,"a,b"\n2,\n')
    await assert.rejects(runCopy('COPY items FROM STDIN', 'x\ty\n'), { code: '22P02' })
    assert.equal(await runCopy('COPY (SELECT * FROM items ORDER BY id) TO STDOUT'), '1\ta,b\n2\t\\N\n')
  },

  async cancel() {
    let fault
    client.query('SELECT count(*) FROM (SELECT generate_series(1, 1000000000000)) n').catch((error) => (fault = error))
    while (!fault) {
      const side = new Connection()
      side.connect(client.port, client.host)
      side.on('connect', () => side.cancel(client.processID, client.secretKey))
      await new Promise((resolve) => side.on('end', resolve))
      await pause(20)
    }
    assert.equal(fault.code, '57014')
  },
}

async function main() {
  await client.connect()
  for (const [name, check] of Object.entries(checks)) {
    await check()
    await client.query('DELETE FROM items')
    console.log(name)
  }
  await client.end()
}

main()
