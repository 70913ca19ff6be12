// What the browser remembers: the visitor's name, and their last choices for a new game.

type Key = "name" | "ruleset" | "time" | "side";

/** What was chosen on this page, for a browser that refuses storage. */
const chosen = new Map<Key, string>();

export function recall(key: Key): string | undefined {
  try {
    return chosen.get(key) ?? localStorage.getItem(key) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: Key, value: string): void {
  try {
    localStorage.setItem(key, value);
  } catch {
    chosen.set(key, value);
  }
}

export function visitorName(): string {
  const typed = recall("name") ?? "";
  return typed.replace(/\p{Cc}/gu, " ").trim() || "Anonymous";
}
