// Runs a chess-server for the site.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { prepareSecrets } from "./secrets.js";

export interface ServerSettings {
  /** For the games and the two files of secrets. */
  folder: string;
  listen: string;
  origins: string[];
  /** Gets each warning and error of the server's log. */
  warn: (line: string) => void;
}

function findProgram(): string {
  const built = ["release", "debug"].map((profile) =>
    fileURLToPath(new URL(`../../../target/${profile}/chess-server`, import.meta.url)),
  );
  return process.env.CHESS_SERVER_BIN ?? built.find((path) => existsSync(path)) ?? "chess-server";
}

function readLogLine(line: string): { level?: string; message?: string; address?: string } {
  try {
    return JSON.parse(line) as object;
  } catch {
    // A refusal to start is a plain sentence.
    return {};
  }
}

/** Stops the server even if this process is killed outright, which closes the pipe that the shell is reading. */
function guard(server: ChildProcess): void {
  if (server.pid === undefined) return;
  const shell = spawn("sh", ["-c", `read -r _; kill ${server.pid}`], { stdio: ["pipe", "ignore", "ignore"] });
  server.on("exit", () => shell.kill("SIGKILL"));
}

export class ChessServer {
  readonly token: string;
  /** Once started, it has the real port in place of 0. */
  address: string;
  private child: ChildProcess | undefined;
  private readonly flags: string[];

  constructor(private readonly settings: ServerSettings) {
    const { folder, listen, origins } = settings;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const tokensFile = join(folder, "tokens");
    const keysFile = join(folder, "ticket-keys");
    this.token = prepareSecrets(tokensFile, keysFile);
    this.address = listen;
    this.flags = [
      `--store=${join(folder, "games.db")}`,
      `--tokens-file=${tokensFile}`,
      `--ticket-keys-file=${keysFile}`,
      `--cors-origin=${origins.join(",")}`,
      "--abandon-after=14d",
      "--log-format=json",
    ];
  }

  /** Returns once the server listens. After `stop`, it comes back at the same address with the same games. */
  async start(): Promise<void> {
    const program = findProgram();
    // The address is read from an INFO line, which the user's own filter might hide.
    const env = { ...process.env, RUST_LOG: "info" };
    const child = spawn(program, [`--listen=${this.address}`, ...this.flags], { env });
    this.child = child;
    guard(child);
    this.address = await new Promise((resolve, reject) => {
      child.on("error", () => reject(new Error(`Cannot run ${program}. Build it, or set CHESS_SERVER_BIN.`)));
      child.on("close", () => reject(new Error("chess-server stopped before it listened.")));
      createInterface(child.stderr).on("line", (line) => {
        const { level, message, address } = readLogLine(line);
        if (message === "listening" && address) resolve(address);
        if (level !== "INFO") this.settings.warn(line);
      });
    });
  }

  async exited(): Promise<void> {
    if (this.child?.exitCode === null && this.child.signalCode === null) await once(this.child, "exit");
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (this.child?.kill(signal)) await this.exited();
  }
}
