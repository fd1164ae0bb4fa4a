// JSON requests to Crowdgold's own API, with the CSRF token.

export class HttpError extends Error {
  constructor(status, data) {
    // Signing in again replaces the CSRF token, so a page from before then fails that check.
    const isSignedOut = status === 401 || (status === 403 && /^CSRF Failed: CSRF (token|cookie)/.test(data?.detail));
    super(isSignedOut ? "You have been signed out. Sign in again, then reload this page." : (data?.detail ?? `The server answered with status ${status}.`));
    Object.assign(this, { status, data, isSignedOut });
  }
}

const TIMEOUT_MS = 20_000;

export function getCsrfToken() {
  return document.querySelector('meta[name="csrf-token"]')?.content ?? "";
}

// Throws HttpError for an error status, and the browser's own error for a network failure or timeout.
export async function request(method, url, body) {
  const response = await fetch(url, {
    method,
    headers: { Accept: "application/json", "Content-Type": "application/json", "X-CSRFToken": getCsrfToken() },
    body: body === undefined ? undefined : JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new HttpError(response.status, await response.json().catch(() => null));
  return response.status === 204 ? null : response.json();
}

export const get = (url) => request("GET", url);
export const post = (url, body = {}) => request("POST", url, body);
