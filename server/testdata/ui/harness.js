// Opens Chromium on the server in the first argument, and runs steps. If the second names a folder, a picture of each goes there.
const assert = require("node:assert/strict");
const path = require("node:path");
const readline = require("node:readline/promises");
const { chromium } = require("playwright-core");

const [origin, pictures] = process.argv.slice(2);
const root = { username: "root", password: "hunter2" };

// Runs statements past the UI, and returns the rows of the last.
async function sql(text) {
  const response = await fetch(`${origin}/sql`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Basic ${btoa(`${root.username}:${root.password}`)}` },
    body: JSON.stringify({ sql: text }),
  });
  const { results, error } = await response.json();
  assert.equal(error, undefined);
  return results.at(-1).rows;
}

const goTest = readline.createInterface({ input: process.stdin, output: process.stdout });

// Has the Go test "stop" or "start" the server.
const server = (command) => goTest.question(`${command}\n`);

async function tour(steps) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  const faults = [];
  async function signIn(httpCredentials) {
    const page = await browser.newPage({ baseURL: origin, httpCredentials, viewport: { width: 1360, height: 900 }, reducedMotion: "reduce" });
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
    page.on("request", (request) => request.url().startsWith(`${origin}/`) || faults.push(`it fetched ${request.url()}`));
    // This includes what the Content-Security-Policy refuses.
    page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load resource") && faults.push(message.text()));
    return page;
  }
  try {
    const page = await signIn(root);
    for (const [name, step] of Object.entries(steps)) {
      const began = Date.now();
      try {
        await step(page, signIn);
      } catch (error) {
        console.error(faults, await page.locator("body").innerText());
        throw error;
      } finally {
        console.error(`${name}: ${Date.now() - began} ms`);
        if (pictures) await page.screenshot({ path: path.join(pictures, `${name}.png`), fullPage: true });
      }
      assert.deepEqual(faults, []);
    }
  } finally {
    await browser.close();
    goTest.close();
  }
}

module.exports = { server, sql, tour };
