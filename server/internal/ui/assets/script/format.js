// Writes figures for people. What is not known is a dash.

/** @typedef {(value: number | null | undefined) => string} Format */

/** @param {(value: number) => string} write @returns {Format} */
const orDash = (write) => (value) => (value == null ? "–" : write(value));

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = orDash(whole.format);
export const compact = orDash((n) => short.format(Math.round(n * 100) / 100));
export const rate = orDash((n) => `${compact(n)}/s`);
export const percent = orDash((share) => `${Math.round(share * 100)}%`);

export const bytes = orDash((n) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
});

/** @type {[string, number][]} */
const spans = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000]];

export const duration = orDash((ms) => {
  const [unit, size] = spans.find(([, size]) => Math.abs(ms) >= size) ?? ["ms", 1];
  return `${whole.format(Number((ms / size).toFixed(1)))} ${unit}`;
});

/** Writes an instant in UTC, as SQL shows event times. */
export const instant = orDash((ms) => new Date(ms).toJSON()?.replace("T", " ").slice(0, -5) ?? "out of range");

export const timeOfDay = orDash((ms) => instant(ms).slice(-8));

/** Writes an instant in UTC, without its date if that is today's. */
export const moment = orDash((ms) => (instant(ms).slice(0, -8) === instant(Date.now()).slice(0, -8) ? timeOfDay(ms) : instant(ms)));

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
