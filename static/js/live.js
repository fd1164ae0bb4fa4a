// Refreshes each <div id="…" data-live="seconds"> periodically, from this page or from its data-live-url.

const DEFAULT_INTERVAL_SECONDS = 5;

export function startPolling(region) {
  const scheduleRefresh = () => setTimeout(refreshRegion, 1000 * (Number(region.dataset.live) || DEFAULT_INTERVAL_SECONDS));
  async function refreshRegion() {
    if (!region.isConnected) return;
    // A failed refresh changes nothing, and the next one retries.
    const fetched = document.hidden ? null : await fetchRegion(region).catch(() => null);
    if (fetched?.dataset.redirect) return location.assign(fetched.dataset.redirect);
    if (fetched) {
      const pins = pinFormsInUse(region, fetched);
      if (pins) patchChildren(region, fetched, pins);
      if (pins && !("live" in fetched.dataset)) return;
    }
    scheduleRefresh();
  }
  scheduleRefresh();
}

// Regions that refresh together from one address share a request.
const pendingRequests = new Map();

async function fetchRegion(region) {
  const url = region.dataset.liveUrl ?? location.href;
  if (!pendingRequests.has(url)) pendingRequests.set(url, fetchPage(url).finally(() => pendingRequests.delete(url)));
  return (await pendingRequests.get(url)).getElementById(region.id);
}

async function fetchPage(url) {
  const response = await fetch(url, { headers: { "X-Live": "1" } });
  return new DOMParser().parseFromString(response.ok ? await response.text() : "", "text/html");
}

// Identifies a form by what it submits apart from user input, and a dialog by its id.
function getIdentity(element) {
  const fixedFields = [...element.querySelectorAll("input[type=hidden], button[name]")]
    .filter((field) => field.name !== "csrfmiddlewaretoken")
    .map((field) => [field.name, field.value]);
  return JSON.stringify([element.getAttribute("id"), element.getAttribute("action"), fixedFields]);
}

function isEdited(field) {
  if (field.matches("option")) return field.selected !== field.defaultSelected && field.index > 0;
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

const hasPendingInput = (element) =>
  element.matches("dialog[open], form[data-asking]") || [...element.querySelectorAll("input, textarea, option")].some(isEdited);

const isInUse = (element) => element.matches("form, dialog") && (element.matches(":focus-within") || hasPendingInput(element));

// Pairs each form in use, and its ancestors, with their counterparts in `fetched`, so that the form stays in its own
// row. Returns a Map from fetched element to current element, or null if the refresh would discard pending input.
function pinFormsInUse(region, fetched) {
  const pins = new Map();
  for (const form of [...region.querySelectorAll("form, dialog")].filter(isInUse)) {
    const identity = getIdentity(form);
    const counterpart = [...fetched.querySelectorAll(form.localName)].find((other) => !pins.has(other) && getIdentity(other) === identity);
    const currentPath = getPath(form, region);
    const fetchedPath = counterpart ? getPath(counterpart, fetched) : [];
    const canPin = fetchedPath.length === currentPath.length && fetchedPath.every(
      (element, index) => element.nodeName === currentPath[index].nodeName && (pins.get(element) ?? currentPath[index]) === currentPath[index],
    );
    if (canPin) fetchedPath.forEach((element, index) => pins.set(element, currentPath[index]));
    else if (hasPendingInput(form)) return null;
  }
  // One current element cannot match two fetched ones.
  return new Set(pins.values()).size === pins.size ? pins : null;
}

function getPath(element, root) {
  return element === root ? [] : [element, ...getPath(element.parentNode, root)];
}

// Changes only what differs, so that focus, selection, scroll and open details stay as they are.
function patchChildren(parent, fetched, pins) {
  const pinned = new Set(pins.values());
  const unpinned = [...parent.childNodes].filter((node) => !pinned.has(node)).values();
  const children = [...fetched.childNodes].map((node) => patchNode(pins.get(node) ?? unpinned.next().value, node, pins));
  const retained = new Set(children);
  for (const node of [...parent.childNodes]) if (!retained.has(node)) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    // Moving a node takes the focus from it, so the nodes before it are moved instead.
    if (child.parentNode === parent && child.contains(document.activeElement)) next = child;
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// Returns the node to display: `current` after its update, or `fetched` if `current` cannot be patched to match it.
function patchNode(current, fetched, pins) {
  if (current?.isEqualNode(fetched)) return current;
  if (current?.nodeName !== fetched.nodeName || current.nodeType !== Node.ELEMENT_NODE) return fetched;
  if (current.matches("form, dialog") && getIdentity(current) !== getIdentity(fetched)) return fetched;
  if (isInUse(current)) return current;
  const preservedAttribute = current.matches("details") ? "open" : current.matches(".table-wrap") ? "tabindex" : null;
  for (const { name } of [...current.attributes]) if (name !== preservedAttribute && !fetched.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of fetched.attributes) {
    if (name !== preservedAttribute && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  patchChildren(current, fetched, pins);
  return current;
}
