// Compiles the library. npm runs this whenever it packs the folder or installs from it.

import { execSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

// The settings of the npm that runs this are for another project, such as its --prefix or --omit.
const isInherited = (name) => /^npm_config_(prefix|local_prefix|global|omit|dry_run)$/i.test(name);
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isInherited(name)));
const run = (command) => execSync(command, { env, stdio: ["ignore", process.stderr, process.stderr] });

// npm does not install the dependencies of a folder that it links to.
if (!existsSync("node_modules/typescript")) run("npm ci --include=dev --ignore-scripts --no-audit --no-fund");
rmSync("dist", { recursive: true, force: true });
run("node node_modules/typescript/bin/tsc");
