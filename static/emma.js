// Small comforts. Every page works without them.
const readersTime = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric",
  hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});

function showInReadersZone() {
  for (const time of document.querySelectorAll("time[data-moment]")) {
    delete time.dataset.moment;
    if (Number.isNaN(Date.parse(time.dateTime))) continue;
    time.title = time.textContent;
    time.textContent = readersTime.format(new Date(time.dateTime));
  }
}
showInReadersZone();
new MutationObserver(showInReadersZone).observe(document.body, { childList: true, subtree: true });

// Browsers offer the clipboard only on HTTPS and loopback addresses.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

// The second half of a double click presses nothing: by then another button may be in that place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form?.method === "post") event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A table's first box ticks the boxes of that name, except those marked as doubtful.
document.addEventListener("change", ({ target }) => {
  const name = target.dataset.tickAll;
  if (!name) return;
  for (const box of target.form.querySelectorAll(`input[name="${name}"]`)) {
    box.checked = target.checked && !("doubtful" in box.dataset);
  }
});
