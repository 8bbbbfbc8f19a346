// A key presses the link or button that names it, so the script can do nothing that the page cannot.
let isLeaving = false;
addEventListener("submit", (event) => {
  if (isLeaving) event.preventDefault(); // a second keystroke would answer a question that nobody has seen
  isLeaving = true;
});
addEventListener("pageshow", () => (isLeaving = false));
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (isChord || event.isComposing) return;
  if (key === "Enter" && event.repeat) return event.preventDefault();
  const isTyping = target.matches("select, input:not([type=checkbox], [type=file])") && (target.id !== "typed" || target.value);
  const isTargets = key === "Enter" ? target.matches("a, button, summary") : key.startsWith("Arrow") && target.matches(".grid");
  if ((isTyping && !(key === "Escape" && target.id === "changed")) || isTargets) return;
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key.toLowerCase() === key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (!event.repeat && !isLeaving) control.matches("input[type=text]") ? control.focus() : control.click();
});
for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
