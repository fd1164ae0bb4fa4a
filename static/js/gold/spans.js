// Edits one correct answer of spans and links in the span editor.

import { createEditor } from "../spans/editor.js";

function createControls(element, { scheme, text, language, checkUrl }, [answer]) {
  if (!text.trim()) {
    element.replaceChildren();
    return { focus: () => document.getElementById("text").focus(), destroy() {}, getValidationError: () => "Type a text first." };
  }
  const editor = createEditor(element, { scheme, text, language, answer: answer ?? [], checkUrl });
  return {
    focus: () => editor.focus(),
    destroy: () => editor.destroy(),
    getAnswers: () => [editor.getAnswer()],
    // The editor displays its own validation errors, so the message is empty.
    getValidationError: async () => ((await editor.review()) ? null : ""),
  };
}

export const controls = { supportsMultipleAnswers: () => false, createControls };
