// Reads servers' addresses, and decides which of them get TLS.

const FORMS = "write an address as HOST:PORT, http://HOST:PORT or https://HOST:PORT";
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function readAddress(text: string, hasTls: boolean, hasSecret: boolean): string {
  const hasScheme = text.includes("://");
  let url: URL;
  // The errors do not repeat the text, since a password may be in it.
  try {
    url = new URL(hasScheme ? text : `${hasTls ? "https" : "http"}://${text}`);
  } catch {
    throw new TypeError(FORMS);
  }
  const lacksPort = !hasScheme && !/:\d+$/.test(text);
  if (!/^https?:$/.test(url.protocol) || url.username || url.password || url.search || lacksPort) {
    throw new TypeError(FORMS);
  }
  const isPlain = url.protocol === "http:";
  if (hasTls && isPlain) throw new TypeError(`\`tls\` is given, but ${url.origin} has no TLS`);
  if (hasSecret && isPlain && !hasScheme && !LOOPBACK.test(url.hostname)) {
    throw new TypeError(`write https://${text}, or http://${text} to send the token or ticket unencrypted`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
