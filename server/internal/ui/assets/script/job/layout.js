// Places a job's tasks in columns from left to right, and routes the exchanges between them.

/** @import * as rest from "rest" */

/**
 * A box with no node is a lane that an exchange takes through a column which it skips.
 * @typedef {{box: Box, exchange: rest.Exchange}} Feeder
 * @typedef {{node?: rest.Node, feeders: Feeder[], x: number, y: number, height: number}} Box
 * @typedef {{exchange: rest.Exchange, path: string, labelX: number, labelY: number}} Edge
 */

/** The sizes of a task's parts in pixels, which the style sheet is given. */
export const sizes = { task: 252, head: 38, operator: 42, foot: 66 };

const columnGap = 148;
const rowGap = 24;
const laneHeight = 12;
/** The space between the labels of the exchanges into one task. */
const inputGap = 44;

/** @param {rest.Node[]} nodes Each comes after those that feed it. */
export function layOut(nodes) {
  const depths = depthsOf(nodes);
  /** @type {Box[][]} */
  const columns = Array.from({ length: Math.max(...depths.values()) + 1 }, () => []);
  /** @param {number} depth @param {number} height @param {Feeder[]} feeders @param {rest.Node} [node] */
  const add = (depth, height, feeders, node) => {
    const box = { node, feeders, x: depth * (sizes.task + columnGap), y: 0, height };
    columns[depth].push(box);
    return box;
  };
  /** @type {Record<string, Box>} */
  const boxes = {};
  for (const node of nodes) {
    const depth = depths.get(node.id) ?? 0;
    const feeders = node.inputs.map((exchange) => {
      let box = boxes[exchange.id];
      for (let skipped = (depths.get(exchange.id) ?? 0) + 1; skipped < depth; skipped++) box = add(skipped, laneHeight, [{ box, exchange }]);
      return { box, exchange };
    });
    const height = sizes.head + sizes.operator * node.operators.length + sizes.foot;
    boxes[node.id] = add(depth, Math.max(height, sizes.head + inputGap * feeders.length), feeders, node);
  }
  const height = Math.max(...columns.map(heightOf));
  for (const column of columns) stack(column, height);
  const tasks = nodes.map((node) => ({ ...boxes[node.id], node }));
  return { tasks, edges: tasks.flatMap(edgesInto), width: columns.length * (sizes.task + columnGap) - columnGap, height };
}

/** Puts each task as far right as its readers allow, which keeps exchanges short. @param {rest.Node[]} nodes */
function depthsOf(nodes) {
  const toEnd = new Map(nodes.map(({ id }) => [id, 0]));
  for (const { id, inputs } of nodes.toReversed()) {
    for (const input of inputs) toEnd.set(input.id, Math.max(toEnd.get(input.id) ?? 0, (toEnd.get(id) ?? 0) + 1));
  }
  const longest = Math.max(...toEnd.values());
  return new Map([...toEnd].map(([id, steps]) => [id, longest - steps]));
}

/** @param {Box[]} column */
const heightOf = (column) => column.reduce((total, box) => total + box.height + rowGap, -rowGap);

/** Centres a column, in the order of its feeders, so that few exchanges cross. @param {Box[]} column @param {number} height */
function stack(column, height) {
  /** @param {Box} box */
  const pull = ({ feeders }) => (feeders.length > 0 ? feeders.reduce((sum, feeder) => sum + exit(feeder).y, 0) / feeders.length : height);
  let y = (height - heightOf(column)) / 2;
  for (const box of column.toSorted((a, b) => pull(a) - pull(b))) {
    box.y = y;
    y += box.height + rowGap;
  }
}

/** @param {Box} box @param {number} row */
const middleOfRow = (box, row) => box.y + sizes.head + sizes.operator * (row + 0.5);

/** Returns where an exchange leaves a box, and its path to there. @param {Feeder} feeder @returns {{y: number, path: string}} */
function exit({ box, exchange }) {
  if (box.node) {
    const y = middleOfRow(box, box.node.operators.findIndex(({ id }) => id === exchange.operator));
    return { y, path: `M${box.x + sizes.task},${y}` };
  }
  const before = exit(box.feeders[0]);
  const y = box.y + box.height / 2;
  return { y, path: `${before.path}${bend(before.y, box.x, y)}h${sizes.task}` };
}

/** Crosses the gap that ends at x. @param {number} fromY @param {number} x @param {number} y */
const bend = (fromY, x, y) => `C${x - columnGap / 2},${fromY} ${x - columnGap / 2},${y} ${x},${y}`;

/** @param {Box} box @returns {Edge[]} */
function edgesInto(box) {
  const arrivals = box.feeders.map((feeder) => ({ ...feeder, ...exit(feeder) })).sort((a, b) => a.y - b.y);
  return arrivals.map(({ exchange, y: fromY, path }, i) => {
    const y = middleOfRow(box, 0) + inputGap * (arrivals.length > 1 ? i - 0.5 : 0);
    return { exchange, path: path + bend(fromY, box.x, y), labelX: box.x - columnGap / 2, labelY: (fromY + y) / 2 };
  });
}
