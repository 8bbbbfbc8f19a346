// Keeps the commands in step with the form. The server writes them, so there is one way of quoting.
const form = document.getElementById("form");
let written = Promise.resolve(true), timer = 0;

async function write() {
  const body = new URLSearchParams(new FormData(form));
  body.set("answer", "command");
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  document.getElementById("write").hidden = Boolean(reply?.ok);
  if (!reply?.ok) return false;
  const fresh = new DOMParser().parseFromString((await reply.text()).replace(/<style[^]*?<\/style>/, ""), "text/html");
  for (const shown of form.querySelectorAll("pre")) shown.replaceChildren(...fresh.getElementById(shown.id).childNodes);
  return true;
}

if (form) {
  document.getElementById("write").hidden = true;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => (written = written.then(write)), 200);
  });
  for (const button of form.querySelectorAll("[data-copies]")) {
    button.hidden = !navigator.clipboard;
    button.addEventListener("click", async () => {
      if (!form.reportValidity()) return;
      const text = () => document.getElementById(button.dataset.copies).textContent;
      const isCopied = (await (written = written.then(write))) && (await navigator.clipboard.writeText(text()).then(() => true, () => false));
      button.textContent = isCopied ? "Copied" : "Not copied: select it";
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
  }
}
