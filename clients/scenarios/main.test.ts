// Runs every scenario against every library. LIBRARY and SCENARIO choose by a part of the name.

import assert from "node:assert/strict";
import { test } from "node:test";
import { calls } from "./cases/calls.js";
import { feeds } from "./cases/feeds.js";
import { files } from "./cases/files.js";
import { outages } from "./cases/outages.js";
import { players } from "./cases/players.js";
import { watches } from "./cases/watches.js";
import { PATIENCE_MS } from "./eventually.js";
import { KINDS, Library } from "./library.js";
import { World } from "./world.js";

const { LIBRARY = "", SCENARIO = "" } = process.env;
const scenarios = Object.entries({ ...calls, ...outages, ...watches, ...players, ...feeds, ...files });

// They mostly wait for time-outs, so the libraries run side by side.
test("scenarios", { concurrency: true }, async (context) => {
  const runs = KINDS.filter(({ name }) => name.includes(LIBRARY)).map((kind) =>
    context.test(kind.name, { concurrency: 2 }, async (context) => {
      const library = new Library(kind);
      const chosen = scenarios.filter(([name]) => name.includes(SCENARIO));
      const tests = chosen.map(([name, scenario]) =>
        context.test(name, { timeout: 4 * PATIENCE_MS }, async (context) => {
          const world = new World(library);
          context.after(() => world.close());
          await world.open();
          await scenario(world);
        }),
      );
      await Promise.all(tests);
      assert.deepEqual(await library.finish(PATIENCE_MS), { status: 0, complaints: "" });
    }),
  );
  await Promise.all(runs);
});
