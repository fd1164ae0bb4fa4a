// Builds elements. Strings become text nodes, so users' text can never turn into markup.
// An attribute named on<event> is a listener; one that is false, null or undefined is left out.
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

// Returns whether keys pressed in `element` are text input, and therefore not shortcuts.
export function isTextInput(element) {
  return element.matches("textarea, select, input:not([type=radio], [type=checkbox])");
}
