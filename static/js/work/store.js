// State that must survive a reload: the current HIT, its draft, an unsent submission and unread misses.

export class LocalStore {
  #key;

  constructor(key, onOtherTab) {
    this.#key = key;
    this.reload();
    addEventListener("storage", (event) => event.key === key && onOtherTab());
  }

  // localStorage may be denied or full. The state is then kept in memory only, and `isPersistent` is false.
  reload() {
    try {
      this.state = JSON.parse(localStorage.getItem(this.#key)) ?? {};
      this.isPersistent = true;
    } catch {
      this.state ??= {};
      this.isPersistent = false;
    }
  }

  save(fields) {
    this.state = { ...this.state, ...fields };
    try {
      localStorage.setItem(this.#key, JSON.stringify(this.state));
      this.isPersistent = true;
    } catch {
      this.isPersistent = false;
    }
  }

  clear() {
    this.state = {};
    if (this.isPersistent) localStorage.removeItem(this.#key);
  }
}
