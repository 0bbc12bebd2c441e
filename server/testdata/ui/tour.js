// Uses every part of the web UI. Each step goes on from the one before.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { server, sql, tour } = require("./harness.js");

const markup = `<img src=x onerror=alert(1)>"'&amp;/%#?+`;
const name = `"${markup.replaceAll('"', '""')}"`;
const literal = `'${markup.replaceAll("'", "''")}'`;

const see = (within, text) => within.getByText(text).first().waitFor();
const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
const row = (within, name) => within.getByRole("row", { name, exact: true }).waitFor();
const tile = (page, label) => page.locator(".tiles > div", { hasText: label }).locator(".figure");
const jobColumn = async (column) => (await sql(`SELECT ${column} FROM millrace.queries WHERE name = 'views'`))[0][0];
const holdsNoMarkup = async (page) => assert.equal(await page.locator("main img").count(), 0);

async function run(page, text) {
  await page.getByRole("textbox", { name: "SQL" }).fill(text);
  await page.keyboard.press("Control+Enter");
}

async function openTab(page, name) {
  await page.getByRole("tab", { name }).click();
  return page.getByRole("tabpanel", { name });
}

tour({
  async "an empty cluster"(page) {
    await page.goto("/");
    await see(page, "No streaming queries yet");
    await follow(page, "Open the SQL console");
    await see(page, "No tables yet");
  },

  async "a query stays live, and the writes before it run once"(page) {
    await run(page, `CREATE TABLE orders (who text, amount int);
      CREATE STREAMING QUERY spend AS SELECT who, sum(amount) AS total FROM orders GROUP BY who;
      INSERT INTO orders VALUES ('a;da', 20), ($x$;$x$, NULL) /* ; /* ; */ ; */;
      SET TimeZone = 'Asia/Tokyo';
      SELECT who, sum(amount), timestamptz '2030-01-01 00:00Z' FROM orders WHERE who <> E'\\';' GROUP BY who; -- ; the end`);
    await row(page, "a;da 20 2030-01-01 09:00:00+09");
    await row(page, "; NULL 2030-01-01 09:00:00+09");
    await sql("INSERT INTO orders VALUES ('a;da', 22)");
    await row(page, "a;da 42 2030-01-01 09:00:00+09");
    assert.deepEqual(await sql("SELECT count(*) FROM orders"), [["3"]]);

    await run(page, "INSERT INTO orders VALUES ('bo', 1) RETURNING who");
    await row(page, "bo");
    await see(region(page, "Results"), "Done");
  },

  async "a subscription lists changes until it is stopped"(page) {
    await run(page, "SUBSCRIBE spend");
    await see(page, "3 changes");
    await sql("UPDATE orders SET amount = 7 WHERE who = 'bo'");
    await see(page, "5 changes");
    assert.match(await page.locator("tbody").innerText(), /^\d+\t1\tbo\t7\n\d+\t-1\tbo\t1\n/);
    await page.keyboard.press("Escape");
    await see(region(page, "Results"), "Stopped");
  },

  async "the console marks an error, runs a selection and bounds a result"(page) {
    await run(page, "SELECT 'żółć',\n  'żółć', nope FROM orders");
    await see(page.getByRole("alert"), "42703");
    assert.equal(await page.locator("mark").innerText(), "nope");
    await see(page, "Line 2");

    await page.getByRole("textbox", { name: "SQL" }).fill("DROP TABLE orders CASCADE;\nSELECT * FROM generate_series(1, 1500)");
    await page.keyboard.press("Shift+Home");
    await page.keyboard.press("Control+Enter");
    await see(page, "The first 1,000 of 1,500 rows");
    assert.deepEqual(await sql("SELECT count(*) FROM orders"), [["4"]]);
    await run(page, "");
    await see(page.locator("tbody"), "RUNNING");
  },

  async "a job shows its graph and its figures"(page) {
    await sql(`CREATE TABLE clicks (page text, ts timestamp, WATERMARK FOR ts AS ts) WITH (connector = 'datagen', 'rows-per-second' = 500);
      CREATE STREAMING QUERY views WITH (parallelism = 2, checkpoint_interval = '200 milliseconds') AS
        SELECT window_start, page, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 second') GROUP BY window_start, window_end, page`);
    await follow(page, "Jobs");
    await follow(page, "views");
    const graph = region(page, "Job graph");
    await see(graph, "keyBy(window_start, window_end, page)");
    const [first, second] = await graph.locator(".task").all();
    assert.match(await first.innerText(), /2 subtasks\nSource\(clicks\).*Tumble.*PartialAggregate/s);
    assert.match(await second.innerText(), /FinalAggregate.*Sink/s);
    await see(first.locator(".rate"), /^[45]\d\d\/s$/);
    await see(first.locator(".task-foot"), /^\d\d:\d\d:\d\d$/);
    await see(tile(page, "Rows in"), /^[45]\d\d\/s$/);
    for (const plot of ["Throughput", "Watermark lag"]) await region(page, plot).locator("polyline").first().waitFor({ state: "attached" });

    await see(region(page, "Diagnosis"), "until the watermark reaches");

    await second.press("Enter");
    await see(page.getByRole("tabpanel"), "freed when the watermark closes the window");
    await page.getByRole("tab", { name: "Task 2" }).press("ArrowRight");
    await see(page.getByRole("tabpanel", { name: "Checkpoints" }), "COMPLETED");
    await see(await openTab(page, "SQL"), "TUMBLE");
  },

  async "pause, resume, rescale and savepoint work by keyboard"(page) {
    await button(page, "Pause").press("Enter");
    await see(page, "Paused.");
    await see(region(page, "Diagnosis"), /paused/);
    assert.equal(await jobColumn("state"), "PAUSED");
    await page.keyboard.press("Enter");
    await see(page, "Resumed.");
    assert.notEqual(await jobColumn("state"), "PAUSED");

    for (const key of ["Tab", "Enter", "3", "Enter"]) await page.keyboard.press(key);
    await see(tile(page, "Parallelism"), "3");
    assert.equal(await jobColumn("parallelism"), "3");

    for (const key of ["Tab", "Enter", "Enter"]) await page.keyboard.press(key);
    assert.notDeepEqual(fs.readdirSync(await page.locator(".outcome code").innerText()), []);
    await button(page, "Savepoint").click();
    await page.getByLabel("Folder or s3:// URL").fill("ftp://nowhere");
    await page.keyboard.press("Enter");
    await see(page.getByRole("alert"), "ftp");
  },

  async "the cluster shows each slot"(page) {
    await follow(page, "Cluster");
    await see(page, "4 of 8 slots in use");
    const slots = await page.locator(".slot", { hasText: "views" }).allInnerTexts();
    assert.deepEqual(slots.map((text) => text.match(/Source\(clicks\).*\n#(\d)\nFinalAggregate.*\n#\1/)?.[1]).sort(), ["0", "1", "2"]);
    assert.equal(await page.getByText("Free slot", { exact: true }).count(), 4);
  },

  async "backpressure turns a task red"(page) {
    await sql(`DROP TABLE clicks CASCADE;
      CREATE TABLE flood (word text) WITH (connector = 'datagen', 'rows-per-second' = 1000000);
      CREATE STREAMING QUERY slow WITH (chaining = false) AS SELECT word FROM flood WHERE md5(repeat(word, 1000)) LIKE '0%'`);
    await page.goto("/#/jobs/slow");
    await see(page.locator(".task.bad"), "Source(flood)");
    await see(page.locator(".task.good"), "Sink");
    await see(region(page, "Diagnosis"), "causes backpressure");
    await see(page.locator(".blamed"), "md5");
    await sql("DROP TABLE flood CASCADE");
    await see(page, 'There is no job named "slow"');
  },

  async "names and data stay text"(page) {
    await sql(`CREATE TABLE raw (${name} text); INSERT INTO raw VALUES (${literal});
      CREATE STREAMING QUERY ${name} AS SELECT ${name}, sum(${name}::int) FROM raw GROUP BY 1;
      CREATE STREAMING QUERY ".." WITH (on_error = 'fail') AS SELECT ${name}::int FROM raw`);
    await follow(page, "Cluster");
    await see(page, markup);
    await holdsNoMarkup(page);
    await follow(page, markup);
    await page.getByRole("heading", { name: markup }).waitFor();
    await see(page.locator(".exchange"), "<img src=x");
    await see(region(page, "Diagnosis"), "<img src=x");
    await see(await openTab(page, "Rejected rows"), "<img src=x");
    await holdsNoMarkup(page);

    await button(page, "Results").click();
    await see(page.locator("thead"), markup);
    await button(page, "raw stored").click();
    await row(page, markup);
    await holdsNoMarkup(page);

    await follow(page, "Jobs");
    await follow(page, "..");
    await see(page, "FAILED");
    await see(page.locator(".task.quiet"), "Source(raw)");
    await see(await openTab(page, "Errors"), "<img src=x");
    await holdsNoMarkup(page);
  },

  async "the theme follows the system until it is chosen"(page) {
    const isDark = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0] < 128);
    assert.equal(await isDark(), false);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.equal(await isDark(), true);
    await button(page, "Switch between light and dark").click();
    await page.reload();
    await see(page, "FAILED");
    assert.equal(await isDark(), false);
  },

  async "a reader cannot act, and a stranger cannot look"(_, signIn) {
    await sql("CREATE USER viewer READ ONLY PASSWORD 'v'");
    const page = await signIn({ username: "viewer", password: "v" });
    await page.goto("/#/jobs/spend");
    for (const action of ["Pause", "Rescale", "Savepoint"]) assert.equal(await button(page, action).isDisabled(), true);
    await sql("DROP USER viewer");
    await see(page.getByRole("alert"), "Reload the page to sign in");
    await page.close();
  },

  async "the page outlives the server"(page) {
    await follow(page, "SQL console");
    await run(page, "SUBSCRIBE spend");
    await see(page, "3 changes");
    await follow(page, "Jobs");
    await see(page, "RUNNING");
    await server("stop");
    await see(page.getByRole("alert"), "What you see is from");
    await see(page, "spend");
    await server("start");
    await page.getByRole("alert").waitFor({ state: "detached" });
    await follow(page, "SQL console");
    await see(region(page, "Results"), "Failed");
  },
});
