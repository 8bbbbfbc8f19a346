// Presses "Count again" in the background after each change, and takes only the counts from the answer.
const profile = document.getElementById("profile");
let latest = 0;
let timer;
const recount = async () => {
  const sent = ++latest;
  const body = new URLSearchParams([...new FormData(profile), ["do", "count"]]);
  const response = await fetch(profile.getAttribute("action"), { method: "POST", body }).catch(() => null);
  const text = response?.ok ? await response.text() : "";
  if (sent !== latest) return;
  document.getElementById("count").hidden = Boolean(text);
  // The answer's style has another nonce, so parsing it would break this page's policy.
  const counted = new DOMParser().parseFromString(text.slice(text.indexOf("<main")), "text/html");
  for (const fresh of counted.querySelectorAll(".result, #found")) {
    const shown = document.getElementById(fresh.id);
    shown.replaceChildren(...fresh.childNodes);
    if (shown.querySelector(".mistake")) continue;
    for (const input of profile.querySelectorAll(`[aria-describedby="${shown.id}"]`)) input.removeAttribute("aria-invalid");
  }
};
document.getElementById("count").hidden = true;
profile.addEventListener("input", (event) => {
  if (event.target.id === "name") return;
  clearTimeout(timer);
  timer = setTimeout(recount, 400);
});
