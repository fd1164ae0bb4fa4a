// In a form with data-conditional, an element with data-when="field=a b" is visible only while that field is a or b.
// Alternatives are separated by "|", and "field=" matches an empty field.

for (const form of document.querySelectorAll("form[data-conditional]")) {
  const isConditionMet = (condition) => {
    const [name, values] = condition.split("=");
    return values.split(" ").includes(form.elements[name].value);
  };
  const updateVisibility = () => {
    for (const section of form.querySelectorAll("[data-when]")) section.hidden = !section.dataset.when.split("|").some(isConditionMet);
  };
  form.addEventListener("change", updateVisibility);
  updateVisibility();
}
