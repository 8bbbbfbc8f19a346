const [drop, files, send, choose, invitation, problem] = ["drop", "files", "send", "choose", "invitation", "problem"].map((id) => document.getElementById(id));
const upload = () => {
  const chosen = [...files.files];
  if (!chosen.length) return;
  // A file that is too large goes by its name and size alone, so that the others still arrive.
  const sent = chosen.map((one) => (one.size > drop.dataset.each ? new File([], one.name) : one));
  const bytes = sent.reduce((sum, one) => sum + one.size + 1024, 0); // each has a header too
  problem.hidden = bytes <= drop.dataset.bytes && chosen.length <= drop.dataset.files;
  if (!problem.hidden) {
    problem.textContent = `That is more than ${drop.dataset.files} files or ${drop.dataset.bytes >> 20} MB. Upload fewer at a time.`;
    files.value = "";
    return;
  }
  const transfer = new DataTransfer();
  for (const one of sent) transfer.items.add(one);
  files.files = transfer.files;
  drop.elements.sizes.value = chosen.map((one) => one.size).join(" ");
  invitation.textContent = `Reading ${chosen.length === 1 ? chosen[0].name : `${chosen.length} files`}…`;
  drop.requestSubmit();
};
files.hidden = send.hidden = true;
choose.hidden = false;
addEventListener("pageshow", () => {
  invitation.textContent = "Drop sheets here";
  files.value = "";
});
choose.addEventListener("click", () => files.click());
files.addEventListener("change", upload);
// Anywhere on the page, or a near miss would make the browser open the file.
addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
addEventListener("dragleave", (event) => event.relatedTarget || drop.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  files.files = event.dataTransfer.files;
  upload();
});
