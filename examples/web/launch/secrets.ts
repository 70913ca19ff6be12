// The token and the ticket key. They are made once, so that a restart ends no relay and voids no ticket.

import { randomBytes } from "node:crypto";
import { existsSync, linkSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";

/** `admin` lets whoever runs the site delete a game. The backend has no route that needs it. */
const TOKEN_HEAD = "site read,write,tickets,admin";
const OLDER_TOKEN_HEAD = /^site read,write,tickets /m;

/** A running server reloads these files, so it must never find one half written. */
function put(path: string, text: string, place: (from: string, to: string) => void): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode: 0o600 });
  try {
    place(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Gives the file's text. Of two starts at once, one makes it, since a link never replaces a file. */
function readOrMake(path: string, head: string): string {
  try {
    if (!existsSync(path)) put(path, `${head} ${randomBytes(32).toString("hex")}\n`, linkSync);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  return readFileSync(path, "utf8");
}

/** Gives the site's token. */
export function prepareSecrets(tokensFile: string, keysFile: string): string {
  readOrMake(keysFile, "site");
  const tokens = readOrMake(tokensFile, TOKEN_HEAD);
  if (OLDER_TOKEN_HEAD.test(tokens)) put(tokensFile, tokens.replace(OLDER_TOKEN_HEAD, `${TOKEN_HEAD} `), renameSync);
  const token = /^site\s+\S+\s+(\S+)/m.exec(tokens)?.[1];
  if (!token) throw new Error(`${tokensFile} has no token named "site". Delete the file to get a new one.`);
  return token;
}
