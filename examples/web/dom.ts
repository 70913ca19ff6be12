// Only text is ever written, never HTML: the server's messages may echo input.

export function element<T extends HTMLElement>(selector: string): T {
  return document.querySelector(selector) as T;
}

export function make<K extends keyof HTMLElementTagNameMap>(tag: K, text = ""): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** A screen reader would say even the same text again. */
export function write(selector: string, text: string): void {
  if (element(selector).textContent !== text) element(selector).textContent = text;
}

/** Gives the value of the button that closes the dialog, or "" for Escape. */
export function ask(dialog: HTMLDialogElement): Promise<string> {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
